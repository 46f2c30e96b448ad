"""Where the Stan programs, the example data and the cache are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "stan").is_dir() else PACKAGE.parent

STAN = _ROOT / "stan"
DATA = _ROOT / "data"


def cache_folder() -> Path:
    """Return the folder that `CONSENSUS_CACHE` names, or else the platform's usual."""
    default = platformdirs.user_cache_dir("consensus", appauthor=False)
    return Path(os.environ.get("CONSENSUS_CACHE") or default).expanduser().resolve()
