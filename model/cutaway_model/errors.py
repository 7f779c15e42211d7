"""Failures that an operator can fix. Each message names the cause."""


class ModelError(Exception):
    """A checkpoint, device, recipe or data set cannot be used."""


class BadFileError(ModelError):
    """One file of a data set cannot be used. The message starts with its path."""
