"""Where frames come from: stills, video and camera cards."""
