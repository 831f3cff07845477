"""The readers of rosbags, with limits on what a bag can make them unpack and hold.

A bag may be of any length, since it is read a chunk at a time. rosbags has no setting for the size of one,
so its modules are loaded a second time, with the functions that read and unpack replaced. A program that
uses rosbags itself is not affected. Those functions are private, so the requirements allow only the releases
on which the tests of bags have passed.
"""

from __future__ import annotations

import os
from contextlib import closing
from importlib.util import find_spec, module_from_spec
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from urllib.parse import quote

import apsw

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.compression import pieces, unpacked, unpacking
from stride_ros.formats.files.documents import MAX_BYTES, check_size, parse_yaml

MOST_BYTES = 2**28
"""Of one chunk or message, unpacked."""
MOST_OPEN_BYTES = 2**30
"""Of the chunks that overlap in time, which are all unpacked together."""
MOST_RATIO = 1000
"""How many times its size a file that is compressed as a whole may take on disk, beyond `MOST_BYTES`."""

_ROS1_MAGIC = b"#ROSBAG V"


def opened(path: Path, ros1: bool) -> Any:
    """An open reader of rosbags. It raises `InvalidInput` past a limit, and its own errors on damage."""
    if path.is_dir():
        check_size("metadata.yaml", (path / "metadata.yaml").stat().st_size, MAX_BYTES)
    reader = (_Ros1Reader if ros1 else _Ros2Reader)(path)
    reader.open()
    return reader


def _copy(name: str, **replacements: object) -> Any:
    """A module of rosbags that nobody else has, in which these names mean something else."""
    spec: Any = find_spec(f"rosbags.{name}")
    spec.loader.exec_module(module := module_from_spec(spec))
    if missing := replacements.keys() - vars(module).keys():
        raise ImportError(f"this version of rosbags has no {name}.{min(missing)}")
    vars(module).update(replacements)
    return module


def _read(file: IO[bytes], size: int) -> bytes:
    if size > MOST_BYTES:
        raise InvalidInput(f"a chunk or a message is larger than the limit of {MOST_BYTES // 2**20} MiB")
    if len(data := file.read(size)) < size:
        raise EOFError("it is cut short")
    return data


def _unpacker(codec: str) -> Any:
    return lambda data, *_: unpacked(data, codec, MOST_BYTES, "a chunk or a message")


def _whole_file(file: IO[bytes], _mode: str) -> Any:
    """A file is unpacked to disk, and is measured before any of it is written."""
    with unpacking(file, "zstd") as stream:
        for _ in pieces(stream, MOST_BYTES + MOST_RATIO * os.fstat(file.fileno()).st_size, "its file"):
            pass
    file.seek(0)
    return unpacking(file, "zstd")


def _no_profiles(_: object) -> list[Any]:
    """A topic's quality of service, which is YAML of any size, has no bearing on its messages."""
    return []


_ros1 = _copy(
    "rosbag1.reader",
    read_bytes=_read,
    decompressors={"none": bytes, "bz2": _unpacker("bz2"), "lz4": _unpacker("lz4")},
)
_mcap = _copy(
    "rosbag2.storage_mcap",
    read_exact=_read,
    parse_qos=_no_profiles,
    DECOMPRESSORS={"": lambda data, _: data, "lz4": _unpacker("lz4"), "zstd": _unpacker("zstd")},
)
_sqlite = _copy("rosbag2.storage_sqlite3", parse_qos=_no_profiles)
_ros2 = _copy(
    "rosbag2.reader",
    parse_qos=_no_profiles,
    YAML=lambda typ: SimpleNamespace(load=lambda text: parse_yaml(text, "metadata.yaml")),
    zstd=SimpleNamespace(open=_whole_file, decompress=_unpacker("zstd")),
)


class _Ros1Reader(_ros1.Reader):  # type: ignore[misc, name-defined]
    def open(self) -> None:
        with open(self.path, "rb") as file:  # rosbags would look for the end of the first line anywhere.
            if not ((first := file.readline(64)).startswith(_ROS1_MAGIC) and first.endswith(b"\n")):
                raise ValueError(f"it does not begin with {_ROS1_MAGIC.decode()}")
        self._unread = self.path.stat().st_size
        super().open()

    def read_index_data(self, *arguments: Any) -> None:
        """Any number of chunks can name the same index, which would be held once for each."""
        start = self.bio.tell()
        super().read_index_data(*arguments)
        self._unread -= self.bio.tell() - start
        if self._unread < 0:
            raise ValueError("its index is larger than the file")


class _McapReader(_mcap.McapReader):  # type: ignore[misc, name-defined]
    def read_index(self) -> None:
        super().read_index()
        if any(chunk.uncompressed_size > MOST_BYTES for chunk in self.chunks):
            raise InvalidInput(f"a chunk unpacks to more than the limit of {MOST_BYTES // 2**20} MiB")
        begins = [(chunk.message_start_time, chunk.uncompressed_size) for chunk in self.chunks]
        ends = [(chunk.message_end_time + 1, -chunk.uncompressed_size) for chunk in self.chunks]
        if max(accumulate((size for _, size in sorted(begins + ends)), initial=0)) > MOST_OPEN_BYTES:
            raise InvalidInput(
                f"its chunks of the same time hold more than the limit of {MOST_OPEN_BYTES // 2**20:,} MiB;"
                " run mcap sort"
            )


class _SqliteReader(_sqlite.Sqlite3Reader):  # type: ignore[misc, name-defined]
    def __init__(self, path: Path) -> None:
        """rosbags puts the path into a URI as it is, where a `#` or a `?` would end it."""
        super().__init__(Path(quote(os.fsencode(path.absolute()))))

    def open(self) -> None:
        address = f"file:{self.path}?immutable=1"
        with closing(apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as database:
            views = database.execute("SELECT lower(name) FROM sqlite_master WHERE lower(type) = 'view'")
            if {name for (name,) in views} & {"schema", "message_definitions", "messages", "topics"}:
                raise ValueError("one of its tables is a query, which may never end")
        super().open()

    def messages(self, *arguments: Any) -> Any:
        self.dbconn.limit(apsw.SQLITE_LIMIT_LENGTH, MOST_BYTES)
        try:
            yield from super().messages(*arguments)
        except apsw.TooBigError:
            raise InvalidInput(f"a message is larger than the limit of {MOST_BYTES // 2**20} MiB") from None


_Ros2Reader = _ros2.Reader
_Ros2Reader.STORAGE_PLUGINS |= {".mcap": _McapReader, ".db3": _SqliteReader}
_ros2.DirectoryReader.STORAGE_PLUGINS = {"mcap": _McapReader, "sqlite3": _SqliteReader}
