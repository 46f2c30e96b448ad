"""What is installed and built, and whether it works."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from consensus.errors import ToolchainError
from consensus.resources import STAN, cache_folder
from consensus.toolchain.build import TUNED, Builder, Flags, program, programs
from consensus.toolchain.cmdstan import CmdStan, find


def findings() -> Iterator[tuple[str, str]]:
    """Yield each subject and its state; raise `ToolchainError` at the first fault."""
    cache = cache_folder()
    nearest = next(folder for folder in (cache, *cache.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ToolchainError(
            f"Cannot write to the cache {cache}. Set CONSENSUS_CACHE to another folder."
        )
    yield "Cache", str(cache)

    if not (cmdstan := find()):
        yield "Stan", "not installed yet; the first HMC fit, or --build, installs it"
        return
    yield "Stan", f"{cmdstan}{' (from CMDSTAN)' if os.environ.get('CMDSTAN') else ''}"
    yield "Compiler", _compiler(cmdstan)
    yield "Flags", " ".join(TUNED.stanc + TUNED.cxx)

    for tuned, sources in _our_programs().items():
        builder = Builder(cmdstan, TUNED if tuned else Flags())
        for source in sources:
            if built := builder.executable(source).exists():
                program(source, tuned=tuned)  # shows that it starts
            state = "ready" if built else "will be built when first used"
            yield "Program", f"{source.relative_to(STAN).as_posix()}: {state}"


def build_all() -> None:
    """Install CmdStan and build all our programs, so that no small fit has to wait."""
    for tuned, sources in _our_programs().items():
        programs(*sources, tuned=tuned)


def _our_programs() -> dict[bool, list[Path]]:
    """List the programs by whether they are tuned; those in subfolders are not."""
    return {
        True: sorted(STAN.glob("*.stan")),
        False: sorted(STAN.glob("case_study/*.stan")),
    }


def _compiler(cmdstan: CmdStan) -> str:
    """Have make run the compiler it would build with, which tries them both."""
    try:
        return subprocess.check_output(
            [*cmdstan.make, "-s", "--eval=compiler: ; $(CXX) --version", "compiler"],
            cwd=cmdstan.home,
            env=cmdstan.environment,
            stderr=subprocess.DEVNULL,
            text=True,
        ).splitlines()[0]
    except (OSError, subprocess.CalledProcessError) as error:
        raise ToolchainError(
            f"Cannot run make and the C++ compiler. {cmdstan.remedy}"
        ) from error
