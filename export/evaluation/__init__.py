"""Scores a bundle on labelled photos, as the station would serve it."""
