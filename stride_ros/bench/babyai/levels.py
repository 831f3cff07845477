"""The paper's tasks, as near as stock minigrid comes to its authors' fork."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from minigrid.envs.babyai.core.roomgrid_level import RejectSampling
from minigrid.envs.babyai.core.verifier import AndInstr, GoToInstr, ObjDesc
from minigrid.envs.babyai.goto import GoTo, GoToLocal
from minigrid.envs.babyai.other import KeyCorridor

Level = Callable[..., Any]


class _TwoGoals(GoToLocal):  # type: ignore[misc]
    """Go to two objects, in either order."""

    instrs: Any

    def gen_mission(self) -> None:
        super().gen_mission()
        first = self.instrs.desc
        others = [
            o
            for o in self.grid.grid
            if o and o.can_pickup() and (o.type, o.color) != (first.type, first.color)
        ]
        if not others:
            raise RejectSampling("all the objects are alike")
        second = self._rand_elem(others)
        self.instrs = AndInstr(self.instrs, GoToInstr(ObjDesc(second.type, second.color)))


LEVELS: dict[str, Level] = {
    "maze": partial(GoTo, room_size=4, num_dists=4, doors_open=True),
    "shut maze": partial(GoTo, room_size=4, num_dists=4, doors_open=False),
    "key corridor": partial(KeyCorridor, room_size=3, num_rows=3),
    "empty room": partial(GoToLocal, room_size=10, num_dists=1),
    "full room": partial(_TwoGoals, room_size=10, num_dists=10),
}


class BabyAiTask(NamedTuple):
    """One of the paper's experiments.

    Attributes:
        table: The paper's table that reports it.
        max_steps, tight_max_steps: The paper's limit on an episode's length, and a stricter one.
        paper: The published success [%] of mask, uniform and a Decision Transformer.
    """

    table: str
    train_level: str
    test_level: str
    max_steps: int
    tight_max_steps: int
    paper: tuple[float, float, float]


TASKS = {
    "GoToObjMazeS4G1": BabyAiTask("trajectory", "maze", "maze", 399, 50, (62, 52.4, 46.8)),
    "MazeClose": BabyAiTask("instruction", "shut maze", "shut maze", 499, 50, (48.4, 42.8, 40)),
    "KeyCorS3R3": BabyAiTask("instruction", "key corridor", "key corridor", 499, 100, (17.6, 11.6, 3.6)),
    "GoToLocalS10N10G2": BabyAiTask("adaptive", "empty room", "full room", 499, 50, (88, 82.4, 25.6)),
    "GoToObjMazeS4N3G1": BabyAiTask("adaptive", "empty room", "maze", 499, 50, (62, 56, 24)),
}


def start_episode(level: str, seed: int, max_steps: int) -> Any:
    """An episode at its start. It does not draw the agent's partial view, which is unused and slow."""
    episode = LEVELS[level](max_steps=max_steps)
    episode.gen_obs = dict
    episode.reset(seed=seed)
    return episode
