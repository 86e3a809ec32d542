"""Photos from a camera card, after the flight."""
