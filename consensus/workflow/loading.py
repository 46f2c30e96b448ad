"""`load`: a saved fit, of whichever kind."""

import os

from consensus.results import archive, storage
from consensus.results.numeric import storage as numeric
from consensus.workflow.fit import Fit
from consensus.workflow.normal_fit import NormalFit


def load(path: str | os.PathLike) -> Fit | NormalFit:
    """Read a fit that its ``save`` method or the command wrote. No Stan is needed.

    Parameters
    ----------
    path : path
        The file, or the folder of results that holds it.

    Returns
    -------
    Fit, or NormalFit if the ratings are numeric

    Raises
    ------
    InputError
        If the file is missing, damaged, no saved fit, or from a newer version.
    """
    return archive.read(path, _rebuilt)


def _rebuilt(record: archive.Record, arrays: archive.Arrays) -> Fit | NormalFit:
    if numeric.is_numeric(record):
        return numeric.rebuilt(NormalFit, record, arrays)
    return storage.rebuilt(Fit, record, arrays)
