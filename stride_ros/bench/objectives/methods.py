"""The methods that are compared, each as settings of the one tree search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from stride_ros.arrays import Floats
from stride_ros.planning.objectives.tree.settings import Tree

Outcomes = dict[str, Floats]
"""Named figures, with one for each problem. Among them are its `success` and its CPU `seconds`."""

DEFAULT = "detours (the default)"
# Without detours, guidance has to pull harder than by default to do its best.
_TDP = Tree(parents=8, children=6, rounds=3, strength=35, detours=0)
_MCSS = replace(_TDP, children=0, repulsion=0)


def _between(tree: Tree) -> Tree:
    return replace(tree, denoising=4, between=5)


METHODS = {
    "Diffuser": _between(replace(_MCSS, parents=1, rounds=0)),
    "unguided best-of-N": replace(_MCSS, strength=0),
    "MCSS": _MCSS,
    "MCSS, guided between steps": _between(_MCSS),
    "TDP": _TDP,
    "TDP without repulsion": replace(_TDP, repulsion=0),
    "TDP, guided between steps": _between(_TDP),
    "detours, guided between steps": _between(Tree()),
    DEFAULT: Tree(),
}


def mcss_at_equal_time(outcomes: Callable[[Tree], Outcomes]) -> Tree:
    """MCSS with 32 samples, or up to 256, until it takes as long as the default on average or never fails."""
    for rounds in 3, 7, 15, 31:
        found = outcomes(tree := replace(_MCSS, rounds=rounds))
        if found["success"].all() or found["seconds"].mean() >= outcomes(Tree())["seconds"].mean():
            break
    return tree
