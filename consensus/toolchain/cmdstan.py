"""Which CmdStan is in use, and how to call its tools with no conda activation."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from consensus.errors import ToolchainError
from consensus.resources import cache_folder
from consensus.toolchain.cache import exclusively

INSTALLED_VERSION = "2.39"
OLDEST_VERSION = (2, 37)  # what CmdStanPy accepts
EXE = ".exe" if sys.platform == "win32" else ""
_CONDA_BIN = "Library/bin" if sys.platform == "win32" else "bin"


@dataclass(frozen=True)
class CmdStan:
    """A CmdStan folder, built from source or installed by conda."""

    home: Path

    @property
    def version(self) -> tuple[int, ...]:
        """The version, such as (2, 39, 0); empty if the folder holds no CmdStan."""
        makefile = self.home / "makefile"
        text = makefile.read_text(errors="replace") if makefile.is_file() else ""
        found = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", text)
        return tuple(map(int, found.groups())) if found else ()

    @property
    def stanc(self) -> Path:
        """The translator from Stan to C++."""
        return self.home / "bin" / f"stanc{EXE}"

    @property
    def conda_compiler(self) -> Path | None:
        """The compiler that conda put beside this CmdStan, if it came from conda."""
        tools = self.home.parent
        found = [*tools.glob(f"*-g++{EXE}"), *tools.glob(f"*-clang++{EXE}")]
        return min(found) if found and self.home.name == "cmdstan" else None

    @property
    def environment(self) -> dict[str, str]:
        """The environment variables for a build."""
        if not self.conda_compiler:
            return dict(os.environ)
        path = os.pathsep.join([self._conda_path, *os.get_exec_path()])
        return {**os.environ, **_apple_sdk(), "PATH": path}

    @property
    def make(self) -> list[str]:
        """The start of a command that runs make in the CmdStan folder."""
        if compiler := self.conda_compiler:
            # Make cannot take a space in a path, so neither of these is absolute.
            settings = [f"CXX={compiler.name}", "TBB_INC=../../include/"]
            return [shutil.which("make", path=self._conda_path) or "make", *settings]
        return [os.environ.get("MAKE", "make")]

    @property
    def remedy(self) -> str:
        """What to do if the build tools are at fault."""
        if self == _ours():
            return f"To have the tools installed afresh, delete {_prefix()}."
        return "Install make and a C++ compiler, or unset CMDSTAN to have it done."

    @property
    def _conda_path(self) -> str:
        """Conda's tools. On Windows, make and its shell are in Library/usr/bin."""
        tools = self.home.parent
        return os.pathsep.join(map(str, [tools.parent / "usr" / "bin", tools]))

    def __str__(self) -> str:
        return f"CmdStan {'.'.join(map(str, self.version))} in {self.home}"


def find() -> CmdStan | None:
    """Return the CmdStan that `CMDSTAN` names, or else ours if it is installed."""
    if named := os.environ.get("CMDSTAN"):
        return _checked(CmdStan(Path(named).expanduser().resolve()))
    return _ours() if _completion_mark().exists() else None


def find_or_install() -> CmdStan:
    """Return the CmdStan to use, installing one into the cache if there is none."""
    if cmdstan := find():
        return cmdstan
    with exclusively("installing"):
        if not _completion_mark().exists():
            from consensus.toolchain.install import install

            _apple_sdk()  # without which the download would be wasted
            # A conda environment knows its own path, so it cannot be installed
            # elsewhere and renamed. A mark, written last, shows that it is whole.
            install(INSTALLED_VERSION, _prefix())
            _completion_mark().touch()
    return _ours()


def _apple_sdk() -> dict[str, str]:
    """On macOS, name the system's headers for conda's compiler, which has none."""
    if sys.platform != "darwin" or os.environ.get("SDKROOT"):
        return {}
    try:
        sdk = subprocess.check_output(
            ["xcrun", "--show-sdk-path"], stderr=subprocess.DEVNULL, text=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise ToolchainError(
            "Stan needs Apple's command line tools. Run `xcode-select --install`, "
            "then try again."
        ) from error
    return {"SDKROOT": sdk.strip()}


def _prefix() -> Path:
    return cache_folder() / f"cmdstan-{INSTALLED_VERSION}"


def _completion_mark() -> Path:
    return _prefix() / "complete"


def _ours() -> CmdStan:
    return CmdStan(_prefix() / _CONDA_BIN / "cmdstan")


def _checked(cmdstan: CmdStan) -> CmdStan:
    if not cmdstan.version:
        fault, fix = "holds no CmdStan", "Point it at the folder with the makefile"
    elif cmdstan.version < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        fault, fix = "is too old", f"Point it at CmdStan {oldest} or later"
    elif not cmdstan.stanc.exists():
        fault, fix = "has not been built", "Run `make build` there"
    else:
        return cmdstan
    raise ToolchainError(
        f"CMDSTAN names {cmdstan.home}, which {fault}. {fix}, or unset CMDSTAN to "
        "have one installed."
    )
