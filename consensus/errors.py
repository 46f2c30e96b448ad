"""The two errors that users can put right."""


class InputError(ValueError):
    """The ratings, a prior or an option cannot be used. The message says why."""


class ToolchainError(RuntimeError):
    """CmdStan could not be installed, built or run. The message names the fix."""
