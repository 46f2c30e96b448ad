"""Writing results into a folder without harming what is already there."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from consensus.errors import InputError
from consensus.scratch import scratch_folder

# The hash of each file that we wrote, by its path within the folder.
MANIFEST = ".consensus-files.json"


@contextmanager
def results_folder(path: str | Path, names: Iterable[str] = ()) -> Iterator[Path]:
    """Collect results in a staging folder, and move them to `path` if all goes well.

    Only files that we wrote, and that nobody has changed since, are ever replaced
    or removed. After an error, Ctrl-C or SIGTERM, `path` is as it was.

    Parameters
    ----------
    path : str or Path
        Where the results go. It is made if need be.
    names : iterable of str
        Every file that this command may write, relative to `path`; a subfolder or
        a glob pattern will do. Files named outright are checked before the work
        begins. Earlier results that match, and are not written again, are removed
        as stale. Those that don't match, such as another command's, stay.

    Yields
    ------
    Path
        The empty staging folder.

    Raises
    ------
    InputError
        If `path` cannot be written, or a result would replace the user's file.
    """
    folder, names = Path(path).expanduser(), list(names)
    with ExitStack() as cleanup:
        try:
            _make_folder(folder, cleanup)
            # Inside the folder, so that moving a result is a rename.
            scratch = cleanup.enter_context(scratch_folder(folder))
        except OSError as error:
            raise InputError(
                f"Cannot write results into {folder}: {error.strerror}. "
                "Choose another folder."
            ) from error
        staging = scratch / "new"
        staging.mkdir()
        _refuse_to_replace(folder, [n for n in names if not (folder / n).is_dir()])
        yield staging
        _deliver(staging, folder, names)


def _deliver(staging: Path, folder: Path, names: list[str]) -> None:
    written = _files(staging, ["*"])
    _refuse_to_replace(folder, written)
    manifest = _manifest(folder)
    stale = [
        name
        for name in _files(folder, names)
        if name not in written and _is_ours(folder, name, manifest)
    ]
    manifest = {name: manifest[name] for name in manifest if name not in stale}
    manifest |= {name: _hash(staging / name) for name in written}
    (staging / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True))

    with ExitStack() as undo:
        for number, name in enumerate([*written, *stale, MANIFEST]):
            target = folder / name
            if target.exists():
                _move(target, staging.with_name(f"old-{number}"), undo)
            if name not in stale:
                _make_folder(target.parent, undo)
                _move(staging / name, target, undo)
        undo.pop_all()
    for name in stale:
        for subfolder in Path(name).parents[:-1]:
            _remove_if_empty(folder / subfolder)


def _refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    manifest = _manifest(folder)
    for name in names:
        for parent in Path(name).parents:
            if (folder / parent).is_file():
                raise InputError(
                    f"{folder / parent} is in the way of a folder of results. "
                    "Move it, or choose another folder."
                )
        target = folder / name
        present = target.exists() or target.is_symlink()
        if present and not _is_ours(folder, name, manifest):
            reason = "has been changed" if name in manifest else "is not our result"
            raise InputError(
                f"Will not replace {target}, which {reason}. "
                "Move it, or choose another folder."
            )


def _is_ours(folder: Path, name: str, manifest: dict[str, str]) -> bool:
    file = folder / name
    plain_file = file.is_file() and not file.is_symlink()
    return plain_file and name in manifest and _hash(file) == manifest[name]


def _manifest(folder: Path) -> dict[str, str]:
    """Read the record; if it is missing or damaged, no file counts as ours."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _files(folder: Path, patterns: list[str]) -> list[str]:
    """List the files that match a pattern, or lie in a subfolder that does."""
    matches = [match for pattern in patterns for match in folder.glob(pattern)]
    paths = {path for match in matches for path in (match, *match.rglob("*"))}
    return sorted(p.relative_to(folder).as_posix() for p in paths if p.is_file())


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    def move_back() -> None:
        if not source.exists():
            target.replace(source)

    undo.callback(move_back)  # first, since Ctrl-C may come between the two lines
    source.replace(target)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for level in (*reversed(folder.parents), folder):
        if not level.exists():
            undo.callback(_remove_if_empty, level)
            level.mkdir(exist_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
