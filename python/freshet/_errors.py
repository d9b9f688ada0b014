class Error(Exception):
    """A failure, with the message that the command would print."""


class TraceWarning(UserWarning):
    """What the command would print on standard error beside its results."""
