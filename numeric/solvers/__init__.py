"""The ways to solve in floating point, and the arithmetics they run in."""
