"""Where to fly next, and whether that is safe."""
