"""Arrays in NumPy's files, in text, and in PNG images."""

from __future__ import annotations

import io
import re
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_bytes, read_text
from stride_ros.formats.files.fields import convert

MOST_PIXELS = 20_000_000

_MOST_NUMBERS = 1000
_PARTING_COMMA = re.compile(r"\.|(?<!\d),|,(?!\d)|,[\deE+-]+,")


def read_matrix(path: FilePath) -> NDArray[Any]:
    """The numbers of a `.npy` file, or of a few lines of text, such as `numpy.savetxt` writes."""
    if Path(path).suffix.lower() == ".npy":
        return convert(npy_array, read_bytes(path), path)
    return convert(parse_numbers, read_text(path, "text or a .npy file"), path)


def parse_numbers(text: str) -> NDArray[Any]:
    """Numbers that spaces, commas, semicolons, quotes or brackets part. A `#` begins a comment.

    Commas are decimal marks where each stands alone among digits, as in `0,5;1;7,25`.
    """
    text = re.sub("#(?![A-Z/0]+[!?]|N/A)[^\r\n]*", "", text)  # A spreadsheet's #DIV/0! is no comment.
    if not _PARTING_COMMA.search(text):
        text = text.replace(",", ".")
    found = re.finditer(r'[^\s,;"\[\]()]+', text)
    if len(words := [word[0] for word in islice(found, _MOST_NUMBERS + 1)]) > _MOST_NUMBERS:
        raise InvalidInput(f"has more than the limit of {_MOST_NUMBERS:,} numbers")
    return np.array([values.number(word, f"entry {n}") for n, word in enumerate(words, 1)])


def npy_array(data: bytes) -> NDArray[Any]:
    """The array in a `.npy` file's bytes. One of Python objects, which is a pickle, is refused."""
    file = io.BytesIO(data)
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        shape, by_columns, kind = read_header(file)
    except Exception as error:  # NumPy lets its tokeniser's errors through.
        raise InvalidInput(f"is not an array from numpy.save: {error}") from None
    if kind.hasobject:
        raise InvalidInput("holds Python objects, which are not read; save a plain array of numbers")
    if min(shape, default=0) < 0 or prod(shape) * (kind.itemsize or 1) != len(data) - file.tell():
        raise InvalidInput(
            f"has {len(data) - file.tell():,} bytes of data for a {kind} array of shape {shape}"
        )
    try:
        return np.ndarray(shape, kind, data, file.tell(), order="F" if by_columns else "C")
    except (ValueError, TypeError):
        raise InvalidInput(f"has the shape {shape}, which no array can have") from None


def png_array(data: bytes) -> NDArray[Any]:
    """The (height, width) values of a 16-bit grey PNG."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise InvalidInput(f"has more than the limit of {MOST_PIXELS:,} pixels")
            if not image.mode.startswith("I"):
                raise InvalidInput(f"is a picture in the mode {image.mode}, not a depth image of 16-bit grey")
            return np.asarray(image).astype(np.uint16, copy=False)
    except PlanningError:
        raise
    except UnidentifiedImageError:
        raise InvalidInput("is not a PNG image") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"is a damaged PNG image: {error}") from None
