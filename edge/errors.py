"""Errors that are shown to people."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the remedy."""
