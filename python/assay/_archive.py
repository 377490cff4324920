"""Unpacks an exported run, within the limits that docs/format.md states."""

import errno
import gzip
import io
import math
import os
import shutil
import tarfile
import zlib
from pathlib import Path

from ._errors import AssayError, Damage
from ._files import Folder, Scratch
from ._format import FORMAT

_LIMITS = FORMAT["archive_limits"]
_MAX_PATH_BYTES, _MAX_DEPTH, _MAX_TAG_BYTES = 1024, 32, 128 << 20
# tarfile holds an entry's headers in memory, whatever their size.
_MAX_HEADER_BYTES = 1 << 20


class _Limited(io.RawIOBase):
    """A stream that fails past its room, in which headers count as files do."""

    def __init__(self, stream: gzip.GzipFile, room: int) -> None:
        self._stream, self.room = stream, room
        # How much may be read before the next entry must have begun.
        self.to_next_entry: float = _MAX_HEADER_BYTES

    def read(self, size: int = -1) -> bytes:
        content = self._stream.read(size)
        self.refuse_over(len(content))
        self.room -= len(content)
        self.to_next_entry -= len(content)
        if self.to_next_entry < 0:
            raise Damage(f"a header is larger than {_MAX_HEADER_BYTES >> 20} MiB")
        return content

    def refuse_over(self, size: int) -> None:
        if size > self.room:
            raise Damage(
                f"it unpacks to more than the limit of {_LIMITS['Expansion']} times "
                f"its size, or of {_LIMITS['Bytes'] >> 30} GiB"
            )


def unpack(archive: str) -> Folder:
    """The run's files, in a temporary folder that lasts as long as they are held."""
    scratch = Scratch()
    try:
        _extract(archive, scratch.path)
    except BaseException as error:
        scratch.remove()
        if isinstance(error, gzip.BadGzipFile | tarfile.TarError | zlib.error):
            why = f"it is not a whole .tar.gz ({error})"
        elif isinstance(error, ValueError | RecursionError):
            why = "it has a malformed header"
        elif isinstance(error, EOFError):
            why = "it is cut short"
        elif isinstance(error, Damage):
            why = str(error)
        elif isinstance(error, OSError):
            raise AssayError(f"unpacking {archive} under TMPDIR: {error}") from error
        else:
            raise
        raise AssayError(
            f"{archive} cannot be opened as an exported run: {why}"
        ) from None
    top = list(scratch.path.iterdir())
    return Folder(
        top[0] if len(top) == 1 and top[0].is_dir() else scratch.path, scratch
    )


def _extract(archive: str, into: Path) -> None:
    by_size = _LIMITS["Expansion"] * os.path.getsize(archive)
    with gzip.open(archive) as unzipped:
        stream = _Limited(
            unzipped, min(_LIMITS["Bytes"], max(_LIMITS["Floor"], by_size))
        )
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for count, entry in enumerate(tar):
                if count >= _LIMITS["Files"]:
                    raise Damage(f"it holds more than the limit of {count} files")
                stream.refuse_over(entry.size)
                stream.to_next_entry = entry.size + _MAX_HEADER_BYTES
                if not entry.isdir():
                    _place(tar, entry, into / _name_of(entry))
        # The checksum comes last.
        stream.to_next_entry = math.inf
        while stream.read(1 << 20):
            pass


def _name_of(entry: tarfile.TarInfo) -> str:
    name = entry.name.removeprefix("./")
    parts = name.split("/")
    if len(os.fsencode(name)) > _MAX_PATH_BYTES or len(parts) > _MAX_DEPTH:
        raise Damage(
            f"a path is longer than the limit of {_MAX_PATH_BYTES} bytes "
            f"or {_MAX_DEPTH} folders"
        )
    odd = any(c < " " or c == "\\" for c in name) or os.path.splitdrive(name)[0]
    if odd or any(part in ("", ".", "..") for part in parts):
        raise Damage(f"the path {entry.name!r} leads outside its folder")
    # A sparse file takes more room than the stream shows.
    if not entry.isfile() or entry.issparse():
        raise Damage(f"{name!r} is a link or a device, and a run holds only files")
    if entry.size > _MAX_TAG_BYTES and "data" not in parts[:-1]:
        raise Damage(
            f"{name!r} is larger than the limit of {_MAX_TAG_BYTES >> 20} MiB "
            "for a file outside data/"
        )
    return name


def _place(tar: tarfile.TarFile, entry: tarfile.TarInfo, path: Path) -> None:
    content = tar.extractfile(entry)
    assert content is not None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
    except (FileExistsError, NotADirectoryError):
        raise Damage(f"it holds {entry.name!r} twice") from None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise Damage(f"the name {entry.name!r} is too long") from None
        raise
