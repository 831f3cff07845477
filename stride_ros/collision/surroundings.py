"""A scene's obstacles, packed for one arm. Of a large scene, only those that have changed are packed anew."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Ints, largest
from stride_ros.errors import Unsupported
from stride_ros.scene.contacts import AllowedCollisionMatrix
from stride_ros.scene.differences import Span, changed_spans
from stride_ros.scene.mesh_table import NO_MESHES, MeshTable
from stride_ros.scene.meshes import MeshIndex, Workspace
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.packed import CLOUD, SHAPE, World, advanced, pack_shapes, set_motion, with_meshes
from stride_ros.scene.shapes import Shape
from stride_ros.simd.lanes import WIDTH

ALL_SHAPES = (1 << WIDTH) - 1
"""A block of `checked_pairs` in which no contact is allowed."""

_LARGEST = 1000.0  # m across: single precision misplaces the surface of a larger shape by 0.1 mm or more
_FEW_OBSTACLES = 48  # Packing so many takes as long as finding those that have changed.
_MOST_REMEMBERED = 2
_BYTES = np.dtype((np.void, SHAPE.itemsize))  # NumPy would copy records field by field.

Placement = Callable[[Obstacle], Sequence[Shape]]
"""Gives an obstacle's shapes in the base frame."""


class PackingTerms(NamedTuple):
    """All that the packing of an obstacle in the base frame depends on.

    Attributes:
        carried: The names of the obstacles to leave out, because the arm holds them.
    """

    body_names: tuple[str, ...]
    carried: frozenset[str]
    workspace: Workspace
    rules: AllowedCollisionMatrix


class Surroundings(NamedTuple):
    """Packed obstacles.

    Attributes:
        names, shapes, indices: For each of the world's shapes: its obstacle, itself, and its `MeshIndex`.
        checked_pairs: As in `CollisionSpace`.
        counts: How many of the shapes each of the `obstacles` has.
    """

    world: World
    names: list[str]
    shapes: list[Shape]
    checked_pairs: Ints
    obstacles: Sequence[Obstacle]
    counts: Sequence[int] | Ints
    indices: list[MeshIndex | None]
    meshes: MeshTable = NO_MESHES


_latest: dict[PackingTerms, Surroundings] = {}


def pack_obstacles(
    obstacles: Sequence[Obstacle], terms: PackingTerms, place: Placement | None = None
) -> Surroundings:
    """Pack obstacles. `place` is needed if any is not in the base frame."""
    global _latest
    if place or len(obstacles) <= _FEW_OBSTACLES:
        return _with_meshes(_packed(obstacles, terms, place))
    earlier = _latest.get(terms)
    packed = _with_meshes(_changed(earlier, obstacles, terms) if earlier else _packed(obstacles, terms))
    others = [entry for entry in _latest.items() if entry[0] != terms]
    _latest = dict([*others, (terms, packed)][-_MOST_REMEMBERED:])  # Replaced whole, for other threads' sake.
    return packed


def _with_meshes(packed: Surroundings) -> Surroundings:
    if (meshes := packed.meshes.holding(packed.indices)) is packed.meshes is NO_MESHES:
        return packed
    return packed._replace(world=with_meshes(packed.world, packed.indices, meshes), meshes=meshes)


def _packed(
    obstacles: Sequence[Obstacle], terms: PackingTerms, place: Placement | None = None
) -> Surroundings:
    """All but the meshes' arrays."""
    body_names, carried, workspace, rules = terms
    shapes: list[Shape] = []
    names: list[str] = []
    counts: list[int] = []
    moving: list[tuple[int, Obstacle]] = []
    for item in obstacles:
        counts.append(count := 0 if item.name in carried else len(item.shapes))
        if count:
            if item.moving:
                moving += [(len(shapes) + n, item) for n in range(count)]
            shapes += place(item) if place else item.shapes
            names += [item.name] * count
    world, indices = pack_shapes(shapes, workspace)
    for number, item in moving:
        set_motion(world, number, item.velocity, item.margin_rate)
        if item.age:
            world.shapes[number] = advanced(world.shapes[number : number + 1], item.age)[0]
    if shapes and largest(world.shapes["half"]) > _LARGEST / 2:
        # A cloud's far points take no precision from its near ones.
        huge = (world.shapes["kind"] < CLOUD) & (world.shapes["half"].max(axis=1) > _LARGEST / 2)
        if huge.any():
            raise Unsupported(
                f"the obstacle {names[huge.argmax()]!r} is over {_LARGEST:g} m across;"
                " shrink it, or use a plane"
            )
    checked_pairs = np.empty((len(body_names), len(world.bounds)), int)
    checked_pairs.fill(ALL_SHAPES)
    for number, name in enumerate(names):
        if rules.defaults or name in rules.names:
            checked_pairs[[rules.allows(body, name) for body in body_names], number // WIDTH] -= (
                1 << number % WIDTH
            )
    return Surroundings(world, names, shapes, checked_pairs, obstacles, counts, indices)


def _changed(earlier: Surroundings, obstacles: Sequence[Obstacle], terms: PackingTerms) -> Surroundings:
    """The same as `_packed` gives, made from the packing of other obstacles on the same terms."""
    spans = changed_spans(earlier.obstacles, obstacles)
    fresh = _packed([item for span in spans for item in obstacles[span.new]], terms)
    ends = np.cumsum([0, *(span.new.stop - span.new.start for span in spans)]).tolist()
    spans = [Span(span.old, slice(*ends[n : n + 2])) for n, span in enumerate(spans)]
    counts = [np.asarray(each.counts, int) for each in (earlier, fresh)]
    old, new = (np.append(0, each.cumsum()) for each in counts)
    cuts = [Span(slice(old[a.start], old[a.stop]), slice(new[b.start], new[b.stop])) for a, b in spans]

    def spliced(read: Callable[[Surroundings], Any]) -> Any:
        return _spliced(read(earlier), read(fresh), cuts)

    table = spliced(lambda each: each.world.shapes.view(_BYTES)).view(SHAPE)
    bounds = spliced(lambda each: each.world.bounds.swapaxes(1, 2).reshape(-1, 6)[: len(each.shapes)])
    bounds = np.concatenate([bounds, np.full((-len(table) % WIDTH, 6), np.inf, np.float32)])
    checked_pairs = np.full((len(terms.body_names), len(bounds) // WIDTH), ALL_SHAPES)
    if terms.rules.names:
        allowed = np.zeros((len(terms.body_names), len(bounds)), np.uint8)
        allowed[:, : len(table)] = spliced(_allowed).T
        checked_pairs -= np.packbits(allowed, axis=1, bitorder="little").view("<u2")
    return Surroundings(
        fresh.world._replace(shapes=table, bounds=bounds.reshape(-1, WIDTH, 6).swapaxes(1, 2).copy()),
        spliced(lambda each: each.names),
        spliced(lambda each: each.shapes),
        checked_pairs,
        obstacles,
        _spliced(counts[0], counts[1], spans),
        spliced(lambda each: each.indices),
        earlier.meshes,
    )


def _allowed(packed: Surroundings) -> Ints:
    """(shapes, bodies): 1 where the two may touch."""
    blocks = (ALL_SHAPES - packed.checked_pairs).astype("<u2").view(np.uint8)
    return np.unpackbits(blocks, axis=1, count=len(packed.shapes), bitorder="little").T


def _spliced(old: Any, new: Any, spans: Sequence[Span]) -> Any:
    """A copy of a list or an array, in which each span is taken from another."""
    parts: list[Any] = []
    done = 0
    for span in spans:
        parts += old[done : span.old.start], new[span.new]
        done = span.old.stop
    parts.append(old[done:])
    if isinstance(old, np.ndarray):
        return np.concatenate(parts)
    joined: list[Any] = []
    for part in parts:
        joined += part
    return joined
