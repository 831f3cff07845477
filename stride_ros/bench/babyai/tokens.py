"""Episodes as tokens. Places are counted from where the agent stands, ahead and to its right."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC
from minigrid.envs.babyai.core.verifier import AfterInstr, AndInstr, SeqInstr

from stride_ros.arrays import Ints
from stride_ros.tasks.flow import FREE, Network

HORIZON = 6
_FAR, _NEAR = 9, 2
_MOST_THINGS = 16
_EMPTY, _BLOCKED, _OPEN, _SHUT, _LOCKED, _KEY, _WANTED = range(7)
_VIEW = np.array([*product(range(-_NEAR, _NEAR + 1), repeat=2)])
_THING = 7, 2 * _FAR + 1, 2 * _FAR + 1, 3, 3  # Its kind, its place, and the signs of that.
NETWORK = Network(
    features=(*_THING, *_THING, *[7] * (1 + len(_VIEW))),
    streams=(len(Actions), 2 * HORIZON - 1, 2 * HORIZON - 1, 4, 2 * _FAR + 1, 2 * _FAR + 1),
    horizon=HORIZON,
)
EARLY = (np.arange(HORIZON) == 0)[:, None] & (np.arange(len(Actions)) == Actions.done)
"""The one action that is banned: a plan may not be done before its first step."""


def _axes(heading: int, mirrored: bool) -> Ints:
    return np.array([DIR_TO_VEC[heading], DIR_TO_VEC[(heading + (-1 if mirrored else 1)) % 4]])


def _far_tokens(places: Ints) -> Ints:
    """The last token each way stands for all that is further."""
    return np.asarray(places.clip(-_FAR, _FAR) + _FAR)


def _wanted(mission: Any) -> list[Any]:
    """The objects that the mission's unfinished clauses name; if those have an order, only the next one's."""
    if not isinstance(mission, SeqInstr):
        return list(mission.desc.obj_set)
    clauses = (mission.instr_a, mission.a_done), (mission.instr_b, mission.b_done)
    left = [clause for clause, state in clauses if state != "success"]
    if not isinstance(mission, AndInstr):
        left = left[-1:] if isinstance(mission, AfterInstr) else left[:1]
    return [thing for clause in left for thing in _wanted(clause)]


def _kind(thing: Any, wanted: list[Any], locks: set[str]) -> int:
    if thing is None:
        return _EMPTY
    if thing in wanted:
        return _WANTED
    if thing.type == "door":
        return _OPEN if thing.is_open else _LOCKED if thing.is_locked else _SHUT
    return _KEY if thing.type == "key" and thing.color in locks else _BLOCKED


def context(episode: Any, mirrored: bool = False) -> Ints:
    """A token for each door, wanted object and useful key, and one for the agent.

    The agent's holds the nearest wanted object, what it carries, and the cells round it.
    """
    wanted, axes, cells = _wanted(episode.instrs), _axes(episode.agent_dir, mirrored), episode.grid.grid
    locks = {thing.color for thing in cells if thing and thing.type == "door" and thing.is_locked}
    kinds = np.reshape([_kind(thing, wanted, locks) for thing in cells], (episode.height, -1)).T
    places = (np.argwhere(kinds > _BLOCKED) - episode.agent_pos) @ axes.T
    things = np.column_stack([kinds[kinds > _BLOCKED], _far_tokens(places), np.sign(places) + 1])
    things = things[np.lexsort([abs(places).sum(axis=1), things[:, 0] != _WANTED])[:_MOST_THINGS]]
    nearest = things[:1]
    # The outermost cells are walls, and stand for all beyond them.
    view = kinds[tuple(np.clip(episode.agent_pos + _VIEW @ axes, 0, np.array(kinds.shape) - 1).T)]
    tokens, size = np.full((1 + _MOST_THINGS, len(NETWORK.features)), FREE), len(_THING)
    tokens[0, size : size + nearest.size] = nearest.ravel()
    tokens[0, 2 * size :] = _kind(episode.carrying, wanted, locks), *np.where(view == _OPEN, _EMPTY, view)
    tokens[1 : 1 + len(things), :size] = things
    return tokens


def trimmed(contexts: Ints) -> Ints:
    """Drop the padding tokens that all these contexts share."""
    return np.asarray(contexts[:, (contexts != FREE).any(axis=(0, 2))])


def plan(steps: Ints, mirrored: bool) -> Ints:
    """Tokens for rows of an action, the x, y and heading before it, and the x and y of its goal."""
    action, place, heading, goal = steps[:, 0], steps[:, 1:3], steps[:, 3], steps[:, 4:]
    axes, turn = _axes(heading[0], mirrored), heading - heading[0]
    if mirrored:
        action, turn = np.where(action <= Actions.right, Actions.right - action, action), -turn
    place, goal = (place - place[0]) @ axes.T, (goal - place[0]) @ axes.T
    return np.column_stack([action, place + HORIZON - 1, turn % 4, _far_tokens(goal)])
