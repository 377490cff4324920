"""A tree of files, on this machine or in a bucket. Names use slashes."""

from __future__ import annotations

import copy
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ._errors import AssayError, need

T = TypeVar("T")
U = TypeVar("U")

Location = str | os.PathLike[str]

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)")


class Scratch:
    """A temporary folder. It goes when it is removed or dropped, or Python ends."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="assay-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, True)


class Folder:
    def __init__(self, path: Location, scratch: Scratch | None = None) -> None:
        self.location = os.path.abspath(os.path.expanduser(path))
        self.scratch = scratch

    def sub(self, name: str) -> Folder:
        return Folder(os.path.join(self.location, name), self.scratch)

    def folders(self) -> list[str]:
        with os.scandir(self.location) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir())

    def files(self, folder: str) -> list[str]:
        """The files at any depth below a folder, which need not be there."""
        try:
            with os.scandir(os.path.join(self.location, folder)) as entries:
                found = {f"{folder}/{entry.name}": entry.is_dir() for entry in entries}
        except FileNotFoundError:
            return []
        names = []
        for name in sorted(found):
            names += self.files(name) if found[name] else [name]
        return names

    def has(self, name: str) -> bool:
        return os.path.lexists(os.path.join(self.location, name))

    def read(self, name: str) -> bytes:
        return Path(self.location, name).read_bytes()

    def local(self, name: str) -> str:
        return os.path.join(self.location, name)

    def each(self, do: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return [do(item) for item in items]


class Bucket:
    """Files under a prefix. Each is fetched when it is first read."""

    def __init__(self, root: str) -> None:
        need("A store in a bucket", "s3fs")
        import s3fs

        self._fs = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        self._root = root.strip("/")
        self.scratch = Scratch()

    @property
    def location(self) -> str:
        return f"s3://{self._root}"

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        # A run that is out of reach is not damaged, and an answer without it is wrong.
        try:
            yield
        except FileNotFoundError:
            raise
        except Exception as error:
            raise AssayError(
                f"{self.location} cannot be reached: {error}; "
                "check AWS_ENDPOINT_URL and the credentials"
            ) from error

    def sub(self, name: str) -> Bucket:
        below = copy.copy(self)
        below._root = os.path.normpath(f"{self._root}/{name}").replace(os.sep, "/")
        return below

    def folders(self) -> list[str]:
        with self._reaching():
            entries = self._fs.ls(self._root, detail=True)
        folders = (entry["name"] for entry in entries if entry["type"] == "directory")
        return sorted(name.rstrip("/").rpartition("/")[2] for name in folders)

    def files(self, folder: str) -> list[str]:
        with self._reaching():
            keys = self._fs.find(f"{self._root}/{folder}")
        names = (key[len(self._root) + 1 :] for key in keys)
        return sorted(name for name in names if name.startswith(f"{folder}/"))

    def has(self, name: str) -> bool:
        try:
            with self._reaching():
                self._fs.info(f"{self._root}/{name}")
        except FileNotFoundError:
            return False
        return True

    def read(self, name: str) -> bytes:
        with self._reaching():
            return bytes(self._fs.cat_file(f"{self._root}/{name}"))

    def local(self, name: str) -> str:
        key = f"{self._root}/{name}"
        path = self.scratch.path / key
        if not self.scratch.remove.alive:
            raise AssayError(f"the store of {self.location} is closed; open it again")
        if ".." in key.split("/"):
            raise AssayError(f"s3://{key} leads outside its run")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{path.name}.part")
            with self._reaching():
                self._fs.get_file(key, str(partial))
            partial.rename(path)
        return str(path)

    def each(self, do: Callable[[T], U], items: Iterable[T]) -> list[U]:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(do, items))


Files = Folder | Bucket


def is_url(location: Location) -> bool:
    return _URL.match(os.fspath(location)) is not None


def files_at(location: Location) -> Files:
    url = _URL.match(os.fspath(location))
    if not url:
        return Folder(location)
    if url[1] != "s3" or not url[2].strip("/"):
        raise AssayError(f"{location} is no store; name a folder or s3://BUCKET/PREFIX")
    return Bucket(url[2])
