"""Progress bars: shown in a terminal or notebook, and never in a pipe."""

import sys

from tqdm import tqdm


def progress_bar(description: str, total: int | None = None) -> tqdm:
    """Return a bar on standard error that appears once the work has taken a second."""
    watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    return tqdm(
        desc=description, total=total, delay=1, leave=False, disable=not watched
    )
