"""Read ratings as people have them.

A source becomes a `Table` (`files`, `header`). The module for its layout finds the
`Answers` in it (`layouts`). `sifting` leaves out those that are not ratings, `labels`
turns the rest into classes, and `facts` adds gold and groups.
"""

from consensus.readers.categorical import read
from consensus.readers.numeric import read_numeric

__all__ = ["read", "read_numeric"]
