"""The season simulator, and the recommender that is trained in it."""
