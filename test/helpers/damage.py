"""Seeded damage to the bytes of a file, of the kinds that reach deepest into its reader."""

import io
import json
import re
import struct
from contextlib import suppress
from zipfile import ZipFile

import numpy as np
from safetensors.numpy import load, save

NUMBERS = b"0 -1 1 2 3 0.5 1e-320 1e-30 1e-9 1e-4 100 999999 1e9 -1e15 1e38 1e308 nan inf 2147483648".split()
NUMBERS += [b"4000000000", b"9" * 30, b"9" * 5000]
WORDS = [
    b"",
    b"[]",
    b"{}",
    b"null",
    b"true",
    b"[[]]",
    b"{a: 1}",
    b'""',
    b"*a",
    b"<",
    b"\0",
    b"\\ud800",
    b"a" * 300,
]
FLOATS = [np.nan, np.inf, -np.inf, 3e38, -3e38, 6e4, 1e6, 1e-40, 0.0]
PATTERNS = [struct.pack(code, value) for code in ("<f", "<d") for value in FLOATS]
PATTERNS += [struct.pack("<I", value) for value in (1, 255, 2**16, 2**28, 2**31 - 1, 2**31, 2**32 - 1)]

_TOKEN = re.compile(rb"([\w.+-]+)")
_NUMBER = re.compile(rb"-?[\d.]+(e-?\d+)?")


def damaged(name, data, random):
    """`random` is a `random.Random`."""
    if name.endswith(".safetensors") and random.random() < 0.9:
        return _tensors(data, random)
    if name.endswith(".npz") and random.random() < 0.7:
        return _archive(data, random)
    text = re.match(rb"[\t-~]*", data[10:] if name.endswith(".npy") else data).end()
    if name.endswith(".glb") and random.random() < 0.7:
        end = 20 + int.from_bytes(data[12:16], "little")
        model = _words(data[20:end], random)
        return (
            data[:8]
            + struct.pack("<II", len(data) + len(model) - end + 20, len(model))
            + b"JSON"
            + model
            + data[end:]
        )
    if name.endswith(".npy") and random.random() < 0.5:
        head = _words(data[10 : 10 + text], random)
        return data[:8] + struct.pack("<H", len(head)) + head + data[10 + text :]
    if text == len(data) or (text > 40 and random.random() < 0.5):
        return (_words if random.random() < 0.85 else _lines)(data[:text], random) + data[text:]
    return _bytes(data, random)


def _words(text, random):
    parts = _TOKEN.split(re.sub(rb"(?m)^ *# (?!Octomap).*\n", b"", text))
    words = range(1, len(parts), 2)
    numbers = [place for place in words if _NUMBER.fullmatch(parts[place])]
    for _ in range(random.choice([1, 1, 2])):
        if numbers and random.random() < 0.7:
            parts[random.choice(numbers)] = random.choice(NUMBERS)
        else:
            parts[random.choice(words)] = random.choice(random.choice([WORDS, parts[1::2]]))
    return b"".join(parts)


def _lines(text, random):
    lines = text.splitlines(keepends=True)
    first = random.randrange(len(lines))
    span = slice(first, first + random.choice([1, 1, 2, 5]))
    lines[span] = lines[span] * random.choice([0, 0, 2])
    return b"".join(lines)


def _bytes(data, random):
    if random.random() < 0.1:
        return data[: random.randrange(len(data))]
    changed, filled = bytearray(data), np.flatnonzero(np.frombuffer(data, np.uint8))
    for _ in range(random.choice([1, 1, 3])):
        patch = random.choice([random.randbytes(1), random.choice(PATTERNS)])
        at = max(0, random.choice(filled) - random.randrange(len(patch)))
        changed[at : at + len(patch)] = patch
    return bytes(changed[: len(data)])


def _archive(data, random):
    source, file = ZipFile(io.BytesIO(data)), io.BytesIO()
    chosen = random.choice(source.namelist())
    with ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, damaged(name, source.read(name), random) if name == chosen else source.read(name)
            )
    return file.getvalue()


def _tensors(data, random):
    notes = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["stride"]
    arrays = load(data)
    name = random.choice(sorted(arrays, key=lambda name: (arrays[name].size, name))[: random.choice([4, 99])])
    array = arrays[name] = arrays[name].copy()
    with np.errstate(all="ignore"), suppress(ValueError, OverflowError):
        match random.randrange(6):
            case 0 | 1:
                notes = _words(notes.encode(), random).decode()
            case 2:
                array.flat[random.randrange(array.size)] = random.choice(FLOATS)
            case 3:
                array[:] = random.choice(FLOATS)
            case 4:
                arrays[name] = array.astype(random.choice(["?", "i1", "u8", "f2", "f8"]))
            case 5:
                arrays[name] = random.choice([array[:0], array[1:], array[None], array.ravel()])
    return save(arrays, {"stride": notes})
