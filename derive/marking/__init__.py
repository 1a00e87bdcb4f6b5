"""Marking an answer or a worked solution from the loss alone."""
