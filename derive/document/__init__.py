"""Results as data (`blocks`), and one renderer for each format. Both packages print this way."""
