"""Trains and compares the scouting policies on synthetic fields."""
