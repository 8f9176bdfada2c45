"""Longer answers that more than one tool gives."""
