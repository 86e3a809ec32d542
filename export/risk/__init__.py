"""The learned risk models: training, and the test that decides whether they count."""
