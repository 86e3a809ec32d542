"""Sentinel-2 and MODIS scenes, clipped to a field."""
