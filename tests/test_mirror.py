"""Installing from a conda mirror: here a local one, with a stand-in CmdStan."""

import base64
import hashlib
import http.server
import io
import json
import logging
import os
import tarfile
import threading
import traceback
from typing import ClassVar

import pytest

import consensus
from consensus import ToolchainError
from consensus.toolchain import cmdstan, install, mirror
from consensus.workflow.each import fit_each  # its kernels stay in the usual cache

PASSWORD, TOKEN = "open-sesame", "tk-abracadabra"
RECORD = {"name": "cmdstan", "version": "2.39.0", "build": "0", "build_number": 0}


def package():
    files = {"bin/cmdstan/makefile": "CMDSTAN_VERSION := 2.39.0"}
    files |= {"info/files": "\n".join(files), "info/index.json": json.dumps(RECORD)}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Mirror(http.server.BaseHTTPRequestHandler):
    """Serves conda-forge at /open, at /t/TOKEN, and at /private with a password.

    At /silent it never answers, and at /stalled it answers only for the index.
    """

    unanswered: ClassVar[list] = []

    def do_GET(self):
        place, _, name = self.path.partition("/conda-forge/")
        if place == "/silent" or (place == "/stalled" and "cmdstan" in name):
            self.unanswered.append(name)
            return self.rfile.read()  # until the client hangs up
        known = f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        places = ["/open", "/stalled", f"/t/{TOKEN}"]
        places += ["/private"] * (self.headers["Authorization"] == known)
        record = RECORD | {"sha256": hashlib.sha256(package()).hexdigest()}
        index = json.dumps({"packages": {"cmdstan-2.39.0-0.tar.bz2": record}}).encode()
        files = {
            "noarch/repodata.json": index,
            "noarch/cmdstan-2.39.0-0.tar.bz2": package(),
        }
        if place not in places or name not in files:
            return self.send_error(404 if place in places else 401)
        self.send_response(200)
        self.send_header("Content-Length", str(len(files[name])))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(files[name])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A user with no settings, on a machine with none."""
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "PIXI", "XDG", "CMDSTAN")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONSENSUS_CACHE", str(tmp_path / "cache"))
    own = [place for place in mirror.SEARCH_PATH if not place.startswith("/")]
    monkeypatch.setattr(mirror, "SEARCH_PATH", own)
    return tmp_path


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", "conda-forge"),
        ("channels: [defaults, conda-forge, 'https://a/bioconda']", "conda-forge"),
        ("custom_channels: {bioconda: 'https://a'}", "conda-forge"),
        ("channel_alias: https://a/", "https://a/conda-forge"),
        ("channel_alias: https://a/t/${SECRET}", "https://a/t/7/conda-forge"),
        ("custom_channels: {conda-forge: 'https://a/b'}", "https://a/b/conda-forge"),
        (
            "custom_channels: {conda-forge: 'https://a/conda-forge'}",
            "https://a/conda-forge",
        ),
        ("custom_multichannels: {conda-forge: ['https://a/b']}", "https://a/b"),
        ("mirrored_channels: {conda-forge: ['https://a', 'https://b']}", "https://a"),
        ("channels: [defaults, 'https://a/conda-forge-2/']", "https://a/conda-forge-2"),
        ("channels: [/disk/conda-forge]", "/disk/conda-forge"),
        (
            "channel_alias: https://a\ncustom_channels: {conda-forge: 'https://b'}",
            "https://b/conda-forge",
        ),
    ],
)
def test_each_way_to_name_a_mirror(home, monkeypatch, settings, expected):
    monkeypatch.setenv("SECRET", "7")
    write(home / ".condarc", settings)
    assert mirror.channel() == expected


def test_the_nearer_setting_wins(home, monkeypatch):
    monkeypatch.setenv("CONDA_EXE", str(home / "base/bin/conda"))
    monkeypatch.setenv("CONDA_PREFIX", str(home / "active"))
    monkeypatch.setenv("CONDARC", str(home / "named"))
    files = ["base/.condarc", ".conda/condarc.d/a.yml", ".condarc", "active/.condarc"]
    for number, name in enumerate([*files, "named"]):
        write(home / name, f"channel_alias: https://m{number}")
        assert mirror.channel() == f"https://m{number}/conda-forge"
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://variable")
    assert mirror.channel() == "https://variable/conda-forge"


@pytest.mark.parametrize(
    "alias", ["{}/open", f"me:{PASSWORD}@{{}}/private", f"{{}}/t/{TOKEN}"]
)
def test_an_install_comes_from_the_mirror_and_keeps_no_secret(
    home, host, caplog, alias
):
    write(home / ".condarc", f"channel_alias: http://{alias.format(host)}")
    with caplog.at_level(logging.INFO, "consensus"):
        assert cmdstan.find_or_install().version == (2, 39, 0)
    assert host in caplog.text
    kept = [f.read_text() for f in (home / "cache").rglob("*") if f.is_file()]
    assert not any(
        s in text for s in (PASSWORD, TOKEN) for text in [caplog.text, *kept]
    )


@pytest.fixture
def unanswered(monkeypatch):
    monkeypatch.setattr(install, "INDEX_SECONDS", 1)
    monkeypatch.setattr(install, "PACKAGE_SECONDS", 1)
    monkeypatch.setattr(Mirror, "unanswered", [])
    return Mirror.unanswered


def test_a_download_that_stalls_is_given_up(home, host, unanswered):
    write(home / ".condarc", f"channel_alias: http://{host}/stalled")
    with pytest.raises(ToolchainError, match="timed out"):
        cmdstan.find_or_install()
    assert unanswered == ["noarch/cmdstan-2.39.0-0.tar.bz2"] * 2


def test_a_silent_network_is_waited_for_once_and_then_gibbs_is_used(
    home, host, unanswered, caplog
):
    write(home / ".condarc", f"channel_alias: http://{host}/silent")
    table = consensus.simulate(60, 4, 2, accuracy=0.9, seed=1).ratings.to_frame()
    table = table.assign(again=table["rating"])
    fits = fit_each(table, "dawid-skene", rating=["rating", "again"], seed=1)
    assert [fit.settings.method for fit in fits.values()] == ["gibbs"] * 2
    assert caplog.text.count("timed out") == 1
    assert len(set(unanswered)) == len(unanswered)


def test_pixis_mirrors_count_too(home, host):
    write(home / ".condarc", f"channel_alias: http://{host}/closed")
    mirrors = f'"http://{host}/closed/conda-forge" = ["http://{host}/open/conda-forge"]'
    write(home / ".pixi/config.toml", f"[mirrors]\n{mirrors}")
    assert cmdstan.find_or_install().version == (2, 39, 0)


@pytest.mark.parametrize(
    "alias",
    [
        f"http://you:{PASSWORD}@{{}}/private",
        f"http://{{}}/t/{TOKEN}/wrong",
        f"http://me:{PASSWORD}@{{}}:no-port",
        f"[http://me:{PASSWORD}@{{}}",
    ],
)
def test_a_failure_shows_no_secret(home, host, alias):
    write(home / ".condarc", f"channel_alias: {alias.format(host)}")
    with pytest.raises(ToolchainError, match=f"{host}|condarc") as caught:
        cmdstan.find_or_install()
    shown = "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in shown
    assert TOKEN not in shown
