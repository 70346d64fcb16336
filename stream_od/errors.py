"""Errors that are the user's to mend."""


class StreamOdError(Exception):
    """A problem whose message is one line that names the cause and, where there is one, the remedy."""


class DamagedModelError(StreamOdError):
    """A saved model is cut short, altered, or not a model at all."""


class IncompatibleModelError(StreamOdError):
    """A saved model was learned under settings that give its state another meaning."""


class UnreachableError(StreamOdError):
    """A service did not answer. Waiting may mend it."""
