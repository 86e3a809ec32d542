"""From pixels to a diagnosis."""
