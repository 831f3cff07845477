"""Writing a file so that no reader sees half of it."""

import fcntl
import os
import stat
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import FilePath

_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def write_atomically(path: FilePath, data: bytes) -> None:
    """Replace the file at `path`, or leave it as it was. Its folder must exist.

    A symbolic link is followed and an existing file keeps its permissions. Pipes and devices, which
    cannot be replaced, are written in place.

    Raises:
        InvalidInput: The destination cannot be written.
    """
    try:
        name = os.fspath(path)
        if name in _STREAMS:  # Opening these by name would truncate a file that the shell appends to.
            sys.stdout.flush()
            with open(_STREAMS[name], "wb", closefd=False) as stream:
                stream.write(data)
        elif name.endswith("/") or (os.path.exists(name) and not os.path.isfile(name)):
            with open(name, "wb") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(name)), data)
    except FileNotFoundError:
        raise InvalidInput(f"{path}: cannot be written: its folder does not exist") from None
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidInput(f"{path}: cannot be written: {reason}") from None


def _replace(target: Path, data: bytes) -> None:
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if exists:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def append_line(path: FilePath, line: bytes) -> None:
    """Add a line to the end of a file, or leave the file as it was. The file is made if need be.

    Raises:
        InvalidInput: The file cannot be written, as when the disk is full.
    """
    try:
        with open(path, "ab+", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":  # People leave the last line unended.
                line = b"\n" + line
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except BaseException:
                with suppress(OSError):
                    file.truncate(size)
                raise
    except OSError as error:
        raise InvalidInput(f"{path}: cannot be written: {error.strerror}") from None


def made_folder(folder: Path) -> Path:
    """Make a folder, unless it exists. Raises `InvalidInput`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"{folder}: cannot be made: {error.strerror}") from None
    return folder
