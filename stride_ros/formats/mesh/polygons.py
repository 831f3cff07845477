"""Triangulating concave polygons, whose notches trimesh would cover."""

import numpy as np

from stride_ros.arrays import Floats


def refit_concave_fans(corners: Floats) -> Floats:
    """Triangulate again each polygon whose fan of triangles folds over itself.

    trimesh splits a polygon into a fan about its first corner. The fan covers all of the polygon, and if
    that is concave, as an L-shaped table or a wall with a doorway is, some free space too.

    Args:
        corners: (T, 3, 3), with the triangles of each fan in a row.
    """
    from mapbox_earcut import triangulate_float64

    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    continues = ((corners[1:, 0] == corners[:-1, 0]) & (corners[1:, 1] == corners[:-1, 2])).all(axis=1)
    starts = np.flatnonzero(np.r_[True, ~continues])
    sums, areas = np.add.reduceat(normals, starts), np.add.reduceat(np.linalg.norm(normals, axis=1), starts)
    kept, added, ends = np.ones(len(corners), bool), [], np.r_[starts[1:], len(corners)]
    for fan in np.flatnonzero(np.linalg.norm(sums, axis=1) < 0.999 * areas):
        outline = np.vstack([corners[starts[fan], :2], corners[starts[fan] : ends[fan], 2]])
        axis = int(abs(sums[fan]).argmax())
        heights = (outline - outline[0]) @ sums[fan]
        if np.ptp(heights) >= 1e-4 * np.ptp(outline, axis=0).max() * np.linalg.norm(sums[fan]):
            continue  # It is not flat, so it is several faces about one vertex.
        flat = np.ascontiguousarray(np.delete(outline, axis, axis=1))
        parts = outline[triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)]
        signed = np.cross(parts[:, 1] - parts[:, 0], parts[:, 2] - parts[:, 0])[:, axis] / sums[fan, axis]
        if abs(abs(signed).sum() - 1) < 1e-6:  # An outline that crosses itself keeps its fan.
            kept[starts[fan] : ends[fan]] = False
            added.append(np.where((signed < 0)[:, None, None], parts[:, ::-1], parts))
    return np.concatenate([corners[kept], *added])
