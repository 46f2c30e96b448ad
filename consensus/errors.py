"""The errors and the warning that users can act on."""


class InputError(ValueError):
    """The ratings, a prior or an option cannot be used. The message says why."""


class ToolchainError(RuntimeError):
    """CmdStan could not be installed, built or run. The message names the fix."""


class FitWarning(UserWarning):
    """A fit did not pass its checks."""
