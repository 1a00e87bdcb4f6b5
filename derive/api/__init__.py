"""The functions that users call. Deriving and marking are apart, so each loads only its own."""
