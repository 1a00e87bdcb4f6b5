"""Vary one thing over generated problems, and measure what it does."""
