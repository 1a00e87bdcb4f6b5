"""Formulas: their symbols and shapes, and how they are read and printed."""
