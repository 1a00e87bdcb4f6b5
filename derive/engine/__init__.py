"""From a loss to its steps: expand, differentiate, collect, solve, classify."""
