"""The station's YAML settings."""
