"""The paper's tasks, as near as stock minigrid comes to its authors' fork."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from minigrid.envs.babyai.core.levelgen import LevelGen
from minigrid.envs.babyai.core.roomgrid_level import RejectSampling, RoomGridLevel
from minigrid.envs.babyai.core.verifier import AndInstr, GoToInstr, ObjDesc
from minigrid.envs.babyai.goto import GoTo, GoToLocal
from minigrid.envs.babyai.open import OpenDoorsOrder
from minigrid.envs.babyai.other import KeyCorridor
from minigrid.envs.babyai.unlock import BlockedUnlockPickup

Level = Callable[..., Any]


class _TwoGoals(RoomGridLevel):  # type: ignore[misc]
    """Listed before a level that says to go to an object, this adds another, in either order."""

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


class _RoomWithTwoGoals(_TwoGoals, GoToLocal):  # type: ignore[misc]
    pass


class _MazeWithTwoGoals(_TwoGoals, GoTo):  # type: ignore[misc]
    pass


_TWO, _LARGE_TWO = "maze with two goals", "large maze with two goals"
LEVELS: dict[str, Level] = {
    "maze": partial(GoTo, room_size=4, num_dists=4, doors_open=True),
    _TWO: partial(_MazeWithTwoGoals, room_size=4, num_dists=4, doors_open=True),
    "large maze": partial(GoTo, room_size=7, num_dists=7, doors_open=True),
    _LARGE_TWO: partial(_MazeWithTwoGoals, room_size=7, num_dists=4, doors_open=True),
    "shut maze": partial(GoTo, room_size=4, num_dists=4, doors_open=False),
    "doors": partial(OpenDoorsOrder, num_doors=4),
    "blocked door": BlockedUnlockPickup,
    "key corridor": partial(KeyCorridor, room_size=3, num_rows=3),
    "empty room": partial(GoToLocal, room_size=10, num_dists=1),
    "full room": partial(_RoomWithTwoGoals, room_size=10, num_dists=10),
    "blocked rooms": partial(
        LevelGen,
        room_size=5,
        num_rows=2,
        num_cols=2,
        num_dists=5,
        locked_room_prob=0,
        locations=False,
        action_kinds=["goto"],
        instr_kinds=["and"],
    ),
}


class BabyAiTask(NamedTuple):
    """One of the paper's experiments.

    Attributes:
        table: The paper's table that reports it.
        max_steps, tight_max_steps: The paper's limit on an episode's length, and a stricter one.
        paper: The published success [%] of mask, uniform, LEAP and a Decision Transformer.
    """

    table: str
    train_level: str
    test_level: str
    max_steps: int
    tight_max_steps: int
    paper: tuple[float, float, float, float]


TASKS = {
    "GoToObjMazeS4G1": BabyAiTask("trajectory", "maze", "maze", 399, 50, (62, 52.4, 49.2, 46.8)),
    "GoToObjMazeS4G2": BabyAiTask("trajectory", _TWO, _TWO, 499, 100, (39.6, 38.8, 37.6, 35.2)),
    "GoToObjMazeS7G1": BabyAiTask("trajectory", "large maze", "large maze", 999, 100, (44.8, 45.6, 33.2, 40)),
    "GoToObjMazeS7G2": BabyAiTask("trajectory", _LARGE_TWO, _LARGE_TWO, 999, 200, (19.6, 21.2, 4, 13.6)),
    "MazeClose": BabyAiTask("instruction", "shut maze", "shut maze", 499, 50, (48.4, 42.8, 38.8, 40)),
    "DoorsOrder": BabyAiTask("instruction", "doors", "doors", 500, 50, (35.2, 40.8, 36.4, 40.8)),
    "BlockUn": BabyAiTask("instruction", "blocked door", "blocked door", 899, 100, (16, 13.2, 0.8, 0)),
    "KeyCorS3R3": BabyAiTask("instruction", "key corridor", "key corridor", 499, 100, (17.6, 11.6, 0.4, 3.6)),
    "GoToLocalS10N10G2": BabyAiTask("adaptive", "empty room", "full room", 499, 50, (88, 82.4, 78, 25.6)),
    "GoToObjMazeS4N3G1": BabyAiTask("adaptive", "empty room", "maze", 499, 50, (62, 56, 48, 24)),
    "GoToObjMazeClose": BabyAiTask("adaptive", "empty room", "shut maze", 699, 50, (34.8, 31.2, 10, 8.8)),
    "GoToObjMazeS4N4G2": BabyAiTask("adaptive", "empty room", _TWO, 499, 100, (34.8, 28.8, 18.4, 3.6)),
    "GoToSeqS5R2Un": BabyAiTask("adaptive", "empty room", "blocked rooms", 499, 100, (42, 35.6, 38, 29.2)),
}


def start_episode(level: str, seed: int, max_steps: int) -> Any:
    """An episode at its start. It does not draw the agent's partial view, which is unused and slow."""
    episode = LEVELS[level](max_steps=max_steps)
    episode.gen_obs = dict
    episode.reset(seed=seed)
    return episode
