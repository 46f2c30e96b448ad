"""Installing conda-forge's CmdStan, which brings its own compiler and make."""

import asyncio
import logging
import os
import shutil
import threading
from collections.abc import Coroutine
from pathlib import Path

import rattler

from consensus.errors import ToolchainError
from consensus.progress import progress_bar
from consensus.scratch import exiting_on_termination
from consensus.toolchain import mirror

log = logging.getLogger(__name__)

# Rattler limits a whole request, not a silence, and a mirror's index may be 50 MB.
INDEX_SECONDS, PACKAGE_SECONDS = 120, 900


def install(version: str, prefix: Path) -> None:
    """Install a version of CmdStan as a conda environment, replacing what is there."""
    # Downloads outlive a failure, so that the next try goes on from there.
    downloads = prefix.with_name("downloads")
    shutil.rmtree(prefix, ignore_errors=True)
    channel = mirror.channel()
    shown = mirror.without_secrets(channel)
    log.info("Looking up CmdStan %s on %s.", version, shown)
    try:
        with exiting_on_termination():
            _run_in_thread(_install(version, channel, prefix, downloads))
    except Exception as error:  # rattler's errors have no base class of their own
        # Its last line is the deepest cause, such as an unknown certificate.
        cause = (
            str(error).strip().rpartition("\n")[2].strip().removeprefix("Caused by: ")
        )
        reason = mirror.without_secrets(cause)
        raise ToolchainError(
            f"Could not install CmdStan from {shown} ({reason}). Check the network "
            "and that 2 GB of disk are free, then try again; or set CMDSTAN to an "
            'installed CmdStan; or use the method "gibbs", which needs none.'
        ) from None
    # Conda's records hold each package's address, with any password.
    shutil.rmtree(prefix / "conda-meta", ignore_errors=True)
    _escape_spaces_for_gcc(prefix)
    shutil.rmtree(downloads, ignore_errors=True)


def _escape_spaces_for_gcc(prefix: Path) -> None:
    """Mend the link command in GCC's settings, where conda puts the path unquoted."""
    path = os.fsencode(prefix)
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.write_bytes(specs.read_bytes().replace(path, path.replace(b" ", rb"\ ")))


async def _install(version: str, channel: str, prefix: Path, downloads: Path) -> None:
    # The mirrors, proxies and log-ins that pixi and other rattler tools use.
    config = rattler.Config.load_from_default_locations("pixi")
    # Each retry repeats the wait, and it is the index that finds a network silent.
    for_index = rattler.Client.from_config(config, max_retries=0, timeout=INDEX_SECONDS)
    for_packages = rattler.Client.from_config(
        config, max_retries=1, timeout=PACKAGE_SECONDS
    )
    packages = await rattler.solve(
        [channel],
        [f"cmdstan {version}.*"],
        gateway=rattler.Gateway.from_config(config, downloads / "index", for_index),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    log.info(
        "Downloading CmdStan and a C++ compiler (%.0f MB; about 1.1 GB unpacked) "
        "into %s. This happens once.",
        sum(package.size or 0 for package in packages) / 1e6,
        prefix,
    )
    with progress_bar("Installing CmdStan", len(packages)) as bar:

        class Reporter(rattler.InstallerReporter):
            def on_link_complete(self, index: int) -> None:
                bar.update()

        await rattler.install(
            packages,
            prefix,
            cache_dir=downloads / "packages",
            client=for_packages,
            show_progress=False,
            reporter=Reporter(),  # type: ignore[abstract]
        )


def _run_in_thread(work: Coroutine) -> None:
    """Run a coroutine to its end or Ctrl-C; a notebook's own loop is already busy."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    result = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        result.result()
    finally:
        result.cancel()
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
