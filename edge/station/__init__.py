"""Wires the parts into a running station."""
