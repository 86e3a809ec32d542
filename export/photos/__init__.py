"""Finds labelled photos in class folders, and splits them honestly."""
