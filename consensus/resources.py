"""Where the Stan programs and example data are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent

STAN = _ROOT / "stan"
DATA = _ROOT / "data"
