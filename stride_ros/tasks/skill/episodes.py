"""Demonstrations of a skill, from the arrays that users have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values

MAX_STEPS, MAX_OBSERVED, MAX_ACTED = 2_000_000, 1024, 64


class Episodes(NamedTuple):
    """Episodes laid end to end.

    Attributes:
        observations: (steps, observed) what was seen before each action.
        actions: (steps, acted) what was then done.
        ends: For each episode, the row after its last.
    """

    observations: Floats
    actions: Floats
    ends: Ints

    @classmethod
    def of(
        cls,
        observations: ArrayLike | Sequence[ArrayLike],
        actions: ArrayLike | Sequence[ArrayLike],
        episode_ends: ArrayLike | None = None,
    ) -> Episodes:
        """From an array for each episode, or from one array and its `episode_ends`. Raises `InvalidInput`."""
        seen, ends = _joined(observations, episode_ends, "observations", MAX_OBSERVED)
        done, action_ends = _joined(actions, episode_ends, "actions", MAX_ACTED)
        if len(ends) != len(action_ends):
            raise InvalidInput(f"{len(ends)} episodes have observations, and {len(action_ends)} have actions")
        for number, (one, other) in enumerate(np.diff([ends, action_ends], prepend=0).T):
            if one != other:
                raise InvalidInput(
                    f"episode {number} has {one} observations and {other} actions; give each action the"
                    " observation before it"
                )
        return cls(seen, done, ends)

    def rows_ahead(self, count: int) -> Ints:
        """(steps, count) the rows from each step on. An episode's last row stands for any after it."""
        last = np.repeat(self.ends - 1, np.diff(self.ends, prepend=0))
        return np.asarray(np.minimum(np.arange(len(last))[:, None] + np.arange(count), last[:, None]))


def _joined(given: Any, episode_ends: ArrayLike | None, what: str, widest: int) -> tuple[Floats, Ints]:
    if episode_ends is not None:
        rows, ends = _table(given, what), values.array(episode_ends, "episode_ends")
        rising = ends.ndim == 1 and ends.size and (np.diff(ends, prepend=0) > 0).all()
        if not (rising and (ends % 1 == 0).all() and ends[-1] == len(rows)):
            wanted = f"whole numbers that rise from above 0 to the {len(rows)} rows of {what}"
            raise values.wrong("episode_ends", wanted, ends.tolist())
    else:
        if not values.is_list(given) or getattr(given, "ndim", None) == 2 or not (given := list(given)):
            raise InvalidInput(f"{what} must be a list with an array for each episode, or have episode_ends")
        each = [_table(episode, f"{what}[{number}]") for number, episode in enumerate(given)]
        if len(widths := {episode.shape[1] for episode in each}) > 1:
            raise InvalidInput(f"{what} must have as many columns in every episode, not {sorted(widths)}")
        rows, ends = np.concatenate(each), np.cumsum([len(episode) for episode in each])
    values.at_most(rows, MAX_STEPS, f"rows of {what}")
    values.at_most(rows.T, widest, f"columns of {what}")
    return rows, ends.astype(np.int64)


def _table(given: Any, what: str) -> Floats:
    rows = values.array(given, what)
    if rows.ndim != 2 or not rows.size:
        raise InvalidInput(f"{what} must have a row of numbers for each step, not the shape {rows.shape}")
    if abs(rows).max() > 1e15:
        raise InvalidInput(f"{what} must be within ±1e15")
    return rows
