"""Makes the augmented tiles that the networks learn from."""
