"""The mark of a missing annotation, and the error of the models."""

from consensus.errors import InputError

MISSING_VALUE = -1


class PyannoValueError(InputError):
    """The annotations, a parameter or an argument cannot be used."""
