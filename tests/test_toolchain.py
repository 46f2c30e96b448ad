"""The toolchain, with the real CmdStan. A build is slow, so these tests share one."""

import asyncio
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

import consensus
from consensus import ToolchainError, toolchain
from consensus.cli import main
from consensus.engines import hmc
from consensus.toolchain import build, cmdstan
from consensus.toolchain.build import TUNED, Builder, Flags

PROGRAM = """
functions {
  #include centre.stanfunctions
}
parameters {
  real x;
}
model {
  target += -square(x - centre());
}
"""
BUILD = """
import logging, pathlib, sys
from consensus import toolchain
logging.basicConfig(level="INFO")
print(toolchain.program(pathlib.Path(sys.argv[1]), tuned=False).exe_file)
print(*sys.modules)
"""


def write_program(folder):
    folder.mkdir(exist_ok=True)
    (folder / "centre.stanfunctions").write_text("real centre() { return 7; }")
    (folder / "tiny.stan").write_text(PROGRAM)
    return folder / "tiny.stan"


def start_build(source, variables):
    return subprocess.Popen(
        [sys.executable, "-c", BUILD, source],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.fixture(scope="module")
def real():
    return cmdstan.find_or_install()


@pytest.fixture(scope="module")
def race(real, tmp_path_factory):
    """A build that is interrupted, then two that start together, in a new cache."""
    folder = tmp_path_factory.mktemp("race")
    source = write_program(folder / "my programs")
    variables = {"CMDSTAN": str(real.home), "CONSENSUS_CACHE": str(folder / "my cache")}
    with start_build(source, variables) as interrupted:
        next(line for line in interrupted.stderr if "Compiling" in line)
        with pytest.raises(subprocess.TimeoutExpired):
            interrupted.wait(timeout=1)
        os.killpg(interrupted.pid, signal.SIGINT)
        interrupted.communicate()
    left_behind = list(folder.glob("my cache/programs/*"))
    builds = [start_build(source, variables) for _ in range(2)]
    outputs, logs = zip(*(process.communicate() for process in builds), strict=True)
    assert [process.returncode for process in builds] == [0, 0], logs
    return SimpleNamespace(
        source=source,
        variables=variables,
        left_behind=left_behind,
        executables={output.splitlines()[0] for output in outputs},
        log="".join(logs),
    )


@pytest.fixture
def built(race, monkeypatch):
    for name, value in race.variables.items():
        monkeypatch.setenv(name, value)
    return race.source


@pytest.fixture
def empty_cache(real, tmp_path, monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("CONSENSUS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def offline(empty_cache, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        monkeypatch.setenv("CONDA_CHANNELS", f"http://127.0.0.1:{port}/conda-forge")
        yield


def test_an_interrupted_build_leaves_no_program(race):
    assert race.left_behind == []


def test_two_processes_share_one_build(race):
    assert len(race.executables) == 1
    assert race.log.count("Compiling") == 1


def test_nothing_is_written_beside_the_source(race):
    assert len(list(race.source.parent.iterdir())) == 2


def test_a_program_samples_quietly_and_leaves_the_environment(built, caplog, capfd):
    before = dict(os.environ)
    with caplog.at_level(logging.DEBUG):
        fit = toolchain.program(built, tuned=False).sample(chains=1, seed=1)
    assert fit.stan_variable("x").mean() == pytest.approx(7, abs=0.2)
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
    assert dict(os.environ) == before


def test_a_process_loads_a_program_once(built):
    first, second = toolchain.programs(built, built, tuned=False)
    assert first is second is toolchain.program(built, tuned=False)


def test_a_cache_hit_loads_no_installer(race):
    output, log = start_build(race.source, race.variables).communicate()
    assert log == ""
    assert {"rattler", "filelock"}.isdisjoint(output.split())


def test_only_what_a_program_includes_forces_a_rebuild(real, tmp_path):
    executable, source = Builder(real, TUNED).executable, write_program(tmp_path / "a")
    original = executable(source)
    assert executable(write_program(tmp_path / "moved")) == original

    inner = source.with_name("inner.stanfunctions")
    inner.write_text("// not included yet")
    assert executable(source) == original

    source.with_name("centre.stanfunctions").write_text(f'#include "{inner.name}"')
    nested = executable(source)
    inner.write_text("// edited")
    assert len({original, nested, executable(source)}) == 3


def test_flags_and_processor_force_a_rebuild(real, tmp_path, monkeypatch):
    source = write_program(tmp_path)
    choices = Flags(), Flags(stanc=("--O1",)), Flags(cxx=("-march=native",))
    here = {Builder(real, flags).executable(source) for flags in choices}
    monkeypatch.setattr(build, "_processor", lambda: "another")
    elsewhere = {Builder(real, flags).executable(source) for flags in choices}
    assert (len(here), len(elsewhere - here)) == (3, 1)


def test_errors_in_a_program_are_shown(built, tmp_path):
    source = tmp_path / "wrong.stan"
    with pytest.raises(ToolchainError, match="no Stan program"):
        toolchain.program(source)
    source.write_text("model { target += nowhere; }")
    with pytest.raises(ToolchainError, match=r"(?s)wrong\.stan.*nowhere"):
        toolchain.program(source)


def test_includes_are_found_in_folders_with_a_comma(real, tmp_path, monkeypatch):
    ours = shutil.copytree(build.STAN, tmp_path / "Acme, Inc" / "stan")
    monkeypatch.setattr(build, "STAN", ours)
    (ours / "case_study/mace.stan").write_text((ours / "mace.stan").read_text())
    theirs = write_program(tmp_path / "Doe, Jo")
    for source in (ours / "mace.stan", ours / "case_study/mace.stan", theirs):
        assert toolchain.declarations(source)["parameters"]


def test_a_failed_compilation_is_shown(built, monkeypatch):
    monkeypatch.setattr(build, "TUNED", Flags(cxx=("--no-such-flag",)))
    with pytest.raises(ToolchainError, match=r"(?s)build failed.*no-such-flag"):
        toolchain.program(built)


def test_a_damaged_executable_names_the_fix(built, real):
    source = built.parent.with_name("damaged.stan")
    source.write_text("model {}")
    Builder(real, Flags()).executable(source).write_text("not a program")
    with pytest.raises(ToolchainError, match="Delete it to have it rebuilt"):
        toolchain.program(source, tuned=False)


@pytest.mark.parametrize(
    ("makefile", "fault"),
    [
        ("", "holds no CmdStan"),
        ("CMDSTAN_VERSION := 2.30.1", "is too old"),
        ("CMDSTAN_VERSION := 2.39.0", "has not been built"),
    ],
)
def test_a_wrong_cmdstan_names_the_fix(tmp_path, monkeypatch, capsys, makefile, fault):
    (tmp_path / "makefile").write_text(makefile)
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(ToolchainError, match=f"{fault}.*unset CMDSTAN"):
        toolchain.program("dawid_skene")
    assert main(["doctor"]) == 1
    assert fault in capsys.readouterr().err


def test_an_unusable_cache_names_the_fix(empty_cache):
    empty_cache.write_text("a file")
    with pytest.raises(ToolchainError, match="Set CONSENSUS_CACHE"):
        toolchain.program("dawid_skene")
    assert main(["doctor"]) == 1


def test_no_network_names_the_fix_even_in_a_notebook(offline):
    async def cell():
        toolchain.program("dawid_skene")

    with pytest.raises(ToolchainError, match=r"Check the network.*CMDSTAN.*gibbs"):
        asyncio.run(cell())
    assert cmdstan.find() is None


def test_doctor_reports_an_unfinished_install_as_none(empty_cache, capsys):
    (empty_cache / f"cmdstan-{cmdstan.INSTALLED_VERSION}" / "bin").mkdir(parents=True)
    assert main(["doctor"]) == 0
    assert "not installed yet" in capsys.readouterr().out


def test_doctor_reports_a_working_toolchain(real, capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert str(real) in report
    assert "Compiler" in report


def test_auto_falls_back_on_gibbs_and_says_so(offline, caplog):
    ratings = consensus.datasets.anesthesia()
    fit = consensus.fit(ratings, "dawid-skene", seed=1)
    assert fit.settings.method == fit.diagnostics.method == "gibbs"
    assert re.search("by Gibbs sampling.*Check the network", caplog.text)
    with pytest.raises(ToolchainError):
        consensus.fit(ratings, "dawid-skene", method="hmc")


def test_only_a_large_problem_gets_the_slow_build(monkeypatch):
    monkeypatch.setattr(toolchain, "program", lambda name, tuned, native: native)
    for items, native in [(100, False), (10_000, True)]:
        made = consensus.simulate(items, 50, 4, ratings_per_item=5, seed=1)
        assert hmc.program_for(consensus.DawidSkene().bind(made.ratings)) == native


def write_tool(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)
    return path


def test_make_is_found_where_conda_puts_it_on_windows(tmp_path):
    write_tool(tmp_path / "Library/bin/x86_64-w64-mingw32-g++")
    make = write_tool(tmp_path / "Library/usr/bin/make")
    found = cmdstan.CmdStan(tmp_path / "Library/bin/cmdstan")
    assert found.make[:2] == [str(make), "CXX=x86_64-w64-mingw32-g++"]
    path = found.environment["PATH"].split(os.pathsep)
    assert path[:2] == [str(make.parent), str(found.home.parent)]


def test_macos_needs_apples_tools_before_any_download(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(cmdstan, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.delenv("SDKROOT", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    write_tool(tmp_path / "xcrun", "exit 1")
    with pytest.raises(ToolchainError, match="xcode-select --install"):
        cmdstan.find_or_install()
    write_tool(tmp_path / "xcrun", "echo /the/sdk")
    write_tool(tmp_path / "arm64-apple-darwin20.0.0-clang++")
    assert cmdstan.CmdStan(tmp_path / "cmdstan").environment["SDKROOT"] == "/the/sdk"


@pytest.mark.parametrize("said", ["Killed signal terminated program", "no stdio.h"])
def test_memory_is_blamed_only_if_it_ran_out(built, tmp_path, monkeypatch, said):
    make = write_tool(tmp_path / "make", f"echo {said} >&2; exit 2")
    monkeypatch.setattr(cmdstan.CmdStan, "make", [str(make)])
    with pytest.raises(ToolchainError, match=said) as caught:
        toolchain.program(built)
    assert ("Free some memory" in str(caught.value)) == ("Killed" in said)
