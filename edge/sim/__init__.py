"""A simulated field, drone and camera that speak real MAVLink."""
