"""`cropscout demo`: the real daemon flies the simulator, and a subscriber counts its alerts."""
