"""Weather, satellite scenes and risk. They say where to look, and never diagnose."""
