"""What is known of a field: its disease map and hotspots."""
