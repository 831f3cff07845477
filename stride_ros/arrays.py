"""Names for the array types in signatures, and a quick maximum."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]


def largest(values: NDArray[Any]) -> float:
    """`values.max()`, in a fraction of its time for a small array. It is NaN if any value is."""
    return float(values.item(values.argmax()))
