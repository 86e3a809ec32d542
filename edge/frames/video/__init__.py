"""Frames from a video stream."""
