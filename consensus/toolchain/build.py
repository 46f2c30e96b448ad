"""Building each Stan program once, under a name that holds all it depends on."""

import functools
import hashlib
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cmdstanpy

from consensus.errors import ToolchainError
from consensus.progress import progress_bar
from consensus.resources import STAN, cache_folder
from consensus.scratch import scratch_folder, stop_children
from consensus.toolchain.cache import exclusively
from consensus.toolchain.cmdstan import EXE, CmdStan, find_or_install
from consensus.toolchain.model import load

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Flags:
    """Options for the translator from Stan to C++, and for the C++ compiler."""

    stanc: tuple[str, ...] = ()
    cxx: tuple[str, ...] = ()

    @property
    def is_native(self) -> bool:
        """Whether the code is for this processor alone."""
        return any(flag.endswith("=native") for flag in self.cxx)


TUNED = Flags(stanc=("--O1",), cxx=("-DSTAN_NO_RANGE_CHECKS",))
# Compilers for other processors may reject this flag. Windows, whose GCC misaligns
# the stack under it, calls this processor "AMD64" and so goes without too.
_THIS_PROCESSOR = ("-march=native",) if platform.machine() == "x86_64" else ()
NATIVE = Flags(TUNED.stanc, (*TUNED.cxx, *_THIS_PROCESSOR))

_OUT_OF_MEMORY = re.compile(r"Killed|out of memory|memory exhausted")
_INCLUDE = re.compile(r"""^\s*#include\s+["<']?([^\s">']+)""", re.MULTILINE)


def program(
    name: str | Path, *, tuned: bool = True, native: bool = False
) -> cmdstanpy.CmdStanModel:
    """Return a Stan program, ready to run; build it first if it is not in the cache.

    Parameters
    ----------
    name : str or Path
        One of our programs, such as "dawid_skene", or the Path of any Stan file.
        Includes are looked for in its folder, then in ours.
    tuned : bool, default True
        Build for speed, with `TUNED`, which is safe only for a program that has been
        tested so. Otherwise with CmdStan's default flags.
    native : bool, default False
        Also build a tuned program for this processor. That takes much longer the
        first time, as CmdStan's own sampler must be compiled too.

    Raises
    ------
    ToolchainError
        If CmdStan cannot be had, or the program cannot be built or started.
    """
    return programs(name, tuned=tuned, native=native)[0]


def programs(
    *names: str | Path, tuned: bool = True, native: bool = False
) -> list[cmdstanpy.CmdStanModel]:
    """Return several programs as `program` does, building them side by side."""
    flags = (NATIVE if native else TUNED) if tuned else Flags()
    builder = Builder(find_or_install(), flags)
    sources = [
        name.resolve() if isinstance(name, Path) else STAN / f"{name}.stan"
        for name in names
    ]
    executables = [builder.executable(source) for source in sources]
    if not all(executable.exists() for executable in executables):
        with exclusively("building"):
            pairs = zip(executables, sources, strict=True)
            if missing := {exe: source for exe, source in pairs if not exe.exists()}:
                builder.build(missing)
    if sys.platform == "win32" and builder.cmdstan.conda_compiler:
        # There an executable cannot record where its libraries are.
        os.environ.setdefault("STAN_TBB", str(builder.cmdstan.home.parent))
    return [load(executable) for executable in executables]


def kept_source(name: str, text: str) -> Path:
    """Return a file in the cache that holds the text of a program."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    if not (source := cache_folder() / "sources" / digest / f"{name}.stan").exists():
        with exclusively("building"):
            source.parent.mkdir(parents=True, exist_ok=True)
            source.with_name("partial").write_text(text, "utf-8")
            source.with_name("partial").replace(source)
    return source


@dataclass(frozen=True)
class Builder:
    """A CmdStan and a set of flags. It writes nothing beside a source or in CmdStan."""

    cmdstan: CmdStan
    flags: Flags

    def executable(self, source: Path) -> Path:
        """Return where the cache keeps a program, whether or not it is built yet."""
        texts = _texts(source)
        digest = self._digest(self.flags.stanc, list(texts.values()))
        return cache_folder() / "programs" / f"{source.stem}-{digest}{EXE}"

    def build(self, sources: dict[Path, Path]) -> None:
        """Build each executable (the keys) from its Stan file (the values)."""
        names = ", ".join(source.name for source in sources.values())
        log.info(
            "Compiling %s. This happens once, and may take a minute or two.", names
        )
        with scratch_folder() as scratch:
            if " " in str(scratch):
                raise ToolchainError(
                    f"Make cannot build in {scratch.parents[1]}. Set TMPDIR to a "
                    "folder with no space in its path."
                )
            products = {}
            for number, (executable, source) in enumerate(sources.items()):
                header = f"--o={scratch / f'program{number}.hpp'}"
                translate(self.cmdstan, source, *self.flags.stanc, header)
                products[executable] = scratch / f"program{number}{EXE}"
            settings = ["PRECOMPILED_HEADERS=false", "STAN_TARGETS="]
            if self.flags.cxx:
                settings.append(f"CXXFLAGS_OPTIM={' '.join(self.flags.cxx)}")
            if self.flags.is_native:
                # CmdStan's own sampler object cannot be linked with code built for
                # other instructions, as Eigen would align their arrays differently.
                sampler = cache_folder() / "programs" / f"sampler-{self._digest()}.o"
                if sampler.exists():
                    shutil.copy(sampler, scratch / "sampler.o")
                else:
                    products = {sampler: scratch / "sampler.o", **products}
                settings.append(f"CMDSTAN_MAIN_O={scratch.as_posix()}/sampler.o")
            self._make(settings, list(products.values()), scratch)
            for kept, product in products.items():
                _publish(product, kept)

    def _digest(self, *more: object) -> str:
        local = self.cmdstan.home / "make" / "local"
        inputs = (
            str(self.cmdstan),
            local.read_bytes() if local.exists() else b"",
            self.flags.cxx,
            _processor() if self.flags.is_native else platform.machine(),
            more,
        )
        return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]

    def _make(self, settings: list[str], targets: list[Path], scratch: Path) -> None:
        output = scratch / "make.log"
        command = [*self.cmdstan.make, f"--jobs={min(os.cpu_count() or 1, 4)}"]
        command += [*settings, *(target.as_posix() for target in targets)]
        if not shutil.which(command[0]):
            raise ToolchainError(f"Cannot find {command[0]}. {self.cmdstan.remedy}")
        with (
            output.open("w") as stream,
            progress_bar("Compiling", len(targets)) as bar,
            subprocess.Popen(
                command,
                cwd=self.cmdstan.home,
                env=self.cmdstan.environment | {"TMPDIR": str(scratch)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stream,
            ) as make,
        ):
            bar.dynamic_miniters = False  # or the clock would stop between targets
            try:
                while _still_running(make):
                    bar.update(sum(target.exists() for target in targets) - bar.n)
            except BaseException:
                stop_children(scratch)  # make would leave its compilers running
                raise
        if make.returncode:
            said = "\n".join(output.read_text(errors="replace").splitlines()[-15:])
            memory = "Free some memory: the compiler needs 2 GB for each program."
            remedy = memory if _OUT_OF_MEMORY.search(said) else self.cmdstan.remedy
            raise ToolchainError(f"The C++ build failed.\n{said}\n{remedy}")


def translate(cmdstan: CmdStan, source: Path, *options: str) -> str:
    """Run stanc and return what it prints; raise ToolchainError in its own words."""
    # Stanc splits its include paths at commas, which a folder's full path may have.
    source = source.resolve()
    ours = os.path.relpath(STAN, source.parent) if STAN in source.parents else STAN
    done = subprocess.run(
        [cmdstan.stanc, *options, f"--include-paths=.,{ours}", source],
        cwd=source.parent,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise ToolchainError(f"Correct the error in {source}:\n{done.stderr}")
    return done.stdout


def _still_running(process: subprocess.Popen) -> bool:
    try:
        process.wait(timeout=0.5)
    except subprocess.TimeoutExpired:
        return True
    return False


def _texts(source: Path) -> dict[Path, str]:
    """Read a program and all that it includes. Missing includes are stanc's to tell."""
    if not source.is_file():
        raise ToolchainError(f"There is no Stan program {source}. Check its name.")
    texts: dict[Path, str] = {}
    unread, folders = [source], [source.parent, STAN]
    while unread:
        if (path := unread.pop().resolve()) not in texts:
            texts[path] = path.read_text("utf-8", errors="replace")
            for name in _INCLUDE.findall(texts[path]):
                unread += [f / name for f in folders if (f / name).is_file()][:1]
    return texts


@functools.cache
def _processor() -> str:
    """Describe this processor's instructions, as machines may share a home folder."""
    from llvmlite import binding

    return binding.get_host_cpu_name() + binding.get_host_cpu_features().flatten()


def _publish(product: Path, kept: Path) -> None:
    """Put a file in the cache so that other processes see all of it or nothing."""
    kept.parent.mkdir(exist_ok=True)
    partial = kept.with_name("partial")
    shutil.copy(product, partial)
    partial.replace(kept)
