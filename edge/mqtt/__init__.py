"""Publishing to dashboards."""
