"""CmdStan, found or installed, and the Stan programs that it builds into a cache."""

from consensus.toolchain.build import program, programs

__all__ = ["program", "programs"]
