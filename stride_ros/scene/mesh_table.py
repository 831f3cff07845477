"""The indices of a scene's meshes and clouds, end to end, with each that is shared there only once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.scene.meshes import MeshIndex, Tree

MESH_FIELDS = [
    ("grid_counts", "f4", 3),
    ("cell", "f4"),
    ("radius", "f8"),  # Of a cloud's points; for cubes, half a side.
    ("first_cell", "i8"),
    ("first_triangle", "i8"),  # Also where the mesh's nodes begin.
    ("triangle_count", "i8"),
    ("grid_scale", "f4"),
]
"""The fields of a packed shape that say where its index is."""


class MeshTable:
    """Joins distinct indices. The trees that an `earlier` table has are copied from it.

    Attributes:
        arrays: The `cells`, `triangles` and `nodes` of a `World`.
    """

    def __init__(self, indices: tuple[MeshIndex, ...], earlier: MeshTable | None = None) -> None:
        self.indices, self._rows = indices, np.zeros(len(indices) + 1, MESH_FIELDS)
        self._numbers = {index: number for number, index in enumerate((None, *indices))}
        grids, first_cells, cells, triangles = [], {}, 0, 0
        for number, index in enumerate(indices, 1):
            grid, count = index.grid, index.tree.size
            if id(grid) not in first_cells:  # Scaled copies of a mesh share theirs.
                first_cells[id(grid)], cells = cells, cells + grid.size
                grids.append(grid.ravel())
            places = first_cells[id(grid)], triangles, count
            self._rows[number] = grid.shape, index.cell, index.radius, *places, index.grid_scale
            triangles += count
        self._first_triangles = self._rows["first_triangle"].tolist()
        cells_joined = grids[0] if len(grids) == 1 else np.concatenate([np.zeros(0, np.float32), *grids])
        if len(indices) == 1:
            self.arrays: tuple[Floats, ...] = cells_joined, indices[0].tree.triangles, indices[0].tree.nodes
            return
        self.arrays = cells_joined, *(np.empty((triangles, n, 3), np.float32) for n in (3, 2))
        for index in indices:
            tree = earlier._tree(index) if earlier and index in earlier._numbers else index.tree
            own = self._tree(index)
            own.triangles[:], own.nodes[:] = tree.triangles, tree.nodes

    def _tree(self, index: MeshIndex) -> Tree:
        first = self._first_triangles[self._numbers[index]]
        return Tree(*(array[first : first + index.tree.size] for array in self.arrays[1:]))

    def holding(self, indices: Sequence[MeshIndex | None]) -> MeshTable:
        """The table for shapes with these indices: this one if it has just those, since joining copies."""
        if not any(indices):
            return NO_MESHES
        distinct = tuple(dict.fromkeys(filter(None, indices)))
        return self if set(distinct) == set(self.indices) else MeshTable(distinct, self)

    def write(self, shapes: Records, indices: Sequence[MeshIndex | None]) -> None:
        """Fill in the `MESH_FIELDS` of packed shapes, of which a primitive has no index."""
        if self.indices:
            numbers = np.fromiter(map(self._numbers.__getitem__, indices), int, len(indices))
            for name, *_ in MESH_FIELDS:
                shapes[name] = self._rows[name][numbers]


NO_MESHES = MeshTable(())
