"""`load`: a saved fit, of whichever kind."""

import os

from consensus.results import storage
from consensus.workflow.fit import Fit


def load(path: str | os.PathLike) -> Fit:
    """Read a fit that `Fit.save` or ``consensus fit`` wrote. No Stan is needed.

    Parameters
    ----------
    path : path
        The file, or the folder of results that holds it.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If the file is missing, damaged, no saved fit, or from a newer version.
    """
    return storage.load(path, Fit)
