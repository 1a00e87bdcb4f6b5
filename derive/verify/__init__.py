"""Checking on exact rationals. Nothing here imports the engine or knows any matrix calculus."""
