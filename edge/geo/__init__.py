"""From pixels to places, and the shapes of fields."""
