"""Trains and scores the network that marks leaf and lesion pixels."""
