"""True labels, honest probabilities and rater quality from imperfect ratings."""

import lazy_loader

# The names in __init__.pyi load on first use, so that the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
