"""Arithmetic without rounding: rational arrays, Gram matrices, and certified solutions."""
