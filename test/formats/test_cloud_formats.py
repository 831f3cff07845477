"""PointCloud2 messages, and PCD and PLY files."""

import json
import struct
from array import array

import numpy as np
import oracle
import pytest
from trials import SHELF, stride

from stride_ros import Request, Scene, Trajectory
from stride_ros.errors import MalformedFile, UnusableCloud
from stride_ros.perception.cloud_message import decode_cloud, encode_cloud
from stride_ros.scene.surfaces import surface_points

POINTS = np.random.default_rng(0).uniform(0.3, 1, (12, 3)).astype(np.float32)
XYZ = [("x", 0, 7, 1), ("y", 4, 7, 1), ("z", 8, 7, 1)]


def message(form, fields, rows=1, hole=None, row_padding=0):
    """Twelve points, and four holes if there is such a value."""
    points = POINTS.tolist()
    if hole is not None:
        for place in 0, 5, 6, 15:
            points.insert(place, hole)
    width, step = len(points) // rows, struct.calcsize(form)
    data = b"".join(
        b"".join(struct.pack(form, *point) for point in points[first : first + width]) + b"\x7f" * row_padding
        for first in range(0, len(points), width)
    )
    return {
        "fields": fields,
        "data": array("B", data),
        "width": width,
        "height": rows,
        "point_step": step,
        "row_step": width * step + row_padding,
        "is_bigendian": form[0] == ">",
    }


@pytest.mark.parametrize(
    "cloud",
    [
        pytest.param(message("<3f8x", [*XYZ, ("rgb", 16, 7, 1)]), id="RealSense"),
        pytest.param(message("<3f4x", XYZ, 4, (0, 0, 0)), id="RealSense, ordered"),
        pytest.param(message("<3f4x", [*XYZ, ("rgb", 12, 7, 1)], 2, (np.inf, -np.inf, np.nan)), id="ZED"),
        pytest.param(message("<3f20x", [*XYZ, ("rgb", 16, 7, 1)], 1, [np.nan] * 3), id="Azure Kinect"),
        pytest.param(message("<3f4x", XYZ) | {"row_step": 64}, id="flattened"),
        pytest.param(message(">3f", XYZ, 3, row_padding=5), id="big-endian, padded rows"),
        pytest.param(message("<x3d", [("z", 17, 8, 1), ("x", 1, 8, 1), ("y", 9, 8, 0)], 2), id="odd doubles"),
        pytest.param(encode_cloud(POINTS.reshape(3, 4, 3)), id="our own"),
    ],
)
def test_messages_decode(cloud):
    assert np.array_equal(decode_cloud(**cloud), POINTS)


def test_an_empty_message_has_no_points():
    assert decode_cloud(**encode_cloud(POINTS[:0]) | {"fields": []}).shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"data": bytes(100)}, "100 bytes"),
        ({"data": b""}, "0 bytes"),
        ({"height": 2}, "192 bytes"),
        ({"width": 0}, "192 bytes"),
        ({"width": -4}, "negative"),
        ({"row_step": 40}, "row_step of 40"),
        ({"point_step": 10}, "does not fit"),
        ({"fields": XYZ[:2]}, "named z"),
        ({"fields": XYZ * 2}, "named x"),
        ({"fields": [*XYZ[:2], ("z", 8, 4, 1)]}, "datatype 4"),
        ({"fields": [*XYZ[:2], ("z", 6, 7, 1)]}, "overlaps"),
    ],
)
def test_malformed_messages_are_refused(change, text):
    with pytest.raises(UnusableCloud, match=text):
        decode_cloud(**message("<3f4x", XYZ, 3) | change)


def lines(points):
    return "".join(" ".join(map(str, row)) + "\n" for row in points.tolist()).encode()


def pcd(form, points=POINTS):
    rows = np.c_[points, np.ones(len(points))].astype("<f4")
    columns = rows.T.tobytes()
    runs = [columns[first : first + 32] for first in range(0, len(columns), 32)]
    packed = b"".join(bytes([len(run) - 1]) + run for run in runs)  # LZF, of literal runs alone.
    body = {
        "ascii": lines(rows),
        "binary": rows.tobytes(),
        "binary_compressed": struct.pack("<II", len(packed), len(columns)) + packed,
    }[form]
    return (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(rows)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(rows)}\nDATA {form}\n"
    ).encode() + body


def ply(form, points=POINTS):
    body = lines(points) if form == "ascii" else points.astype(">f4" if "big" in form else "<f4").tobytes()
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    return f"ply\nformat {form} 1.0\nelement vertex {len(points)}\n{properties}end_header\n".encode() + body


FORMS = [(pcd, form) for form in ("ascii", "binary", "binary_compressed")]
FORMS += [(ply, form) for form in ("ascii", "binary_little_endian", "binary_big_endian")]


def loaded(path, content):
    path.write_bytes(content)
    return Scene.load(path).obstacles[0].shapes[0].points


@pytest.mark.parametrize(("write", "form"), FORMS)
def test_files_load(tmp_path, write, form):
    path = tmp_path / f"cell.{write.__name__.upper()}"
    assert np.array_equal(loaded(path, write(form, np.insert(POINTS, 3, np.nan, axis=0))), POINTS)
    assert np.array_equal(loaded(path, write(form, POINTS[:1])), POINTS[:1])
    if form == "ascii":
        assert np.array_equal(loaded(path, write(form).replace(b"\n", b" \r\n")), POINTS)
        assert np.array_equal(loaded(path, write(form).rstrip()), POINTS)


@pytest.mark.parametrize(
    "header",
    [
        "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 12\nHEIGHT 1\nPOINTS 12",
        "VERSION 0.6\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 4\nHEIGHT 3",
        "# .PCD v.5 - Point Cloud Data file format\nCOLUMNS x y z\nPOINTS 12",
    ],
)
def test_older_pcd_headers_load(tmp_path, header):
    for form, body in ("ascii", lines(POINTS)), ("binary", POINTS.tobytes()):
        assert np.array_equal(
            loaded(tmp_path / "old.pcd", f"{header}\nDATA {form}\n".encode() + body), POINTS
        )


def test_a_cloud_in_millimetres_needs_its_scale(tmp_path, capsys):
    (path := tmp_path / "cell.ply").write_bytes(ply("ascii", 1000 * (POINTS + 1)))
    status, _, error = stride(capsys, "plan", *SHELF, "--cloud", path)
    assert status == 1 and "not in metres" in error and "--cloud-scale" in error
    assert stride(capsys, "plan", *SHELF, "--cloud", path, "--cloud-scale", "0.001")[0] == 0
    assert np.allclose(Scene.load(path, cloud_scale=0.001).obstacles[0].shapes[0].points, POINTS + 1)


@pytest.mark.parametrize(("write", "form"), FORMS)
def test_a_file_that_lacks_any_value_is_an_error(tmp_path, write, form):
    content = write(form, POINTS[:4])
    longest = content.rindex(b" ") + 1 if form == "ascii" else len(content) - 1
    for bad in *(content[:size] for size in range(longest + 1)), write(form, POINTS[:0]):
        with pytest.raises(MalformedFile, match="cell"):
            loaded(tmp_path / f"cell.{write.__name__}", bad)


def test_a_field_with_billions_of_values_is_refused(tmp_path):
    with pytest.raises(MalformedFile, match="COUNT"):
        loaded(tmp_path / "cell.pcd", pcd("binary").replace(b"COUNT 1", b"COUNT 4000000000"))


@pytest.mark.parametrize(("write", "count"), [(pcd, b"POINTS "), (ply, b"element vertex ")])
def test_too_many_points_are_refused_from_the_header(tmp_path, write, count):
    content = write("ascii").replace(count, count + b"20000000")
    with pytest.raises(MalformedFile, match="limit of 20,000,000 points"):
        loaded(tmp_path / f"cell.{write.__name__}", content)


def test_a_mesh_is_not_taken_for_its_corners(tmp_path):
    faces = b"element face 1\nproperty list uchar int vertex_indices\nend_header"
    with pytest.raises(MalformedFile, match="is a mesh"):
        loaded(tmp_path / "table.ply", ply("ascii").replace(b"end_header", faces) + b"3 0 1 2\n")


@pytest.mark.parametrize("beside", [False, True])
def test_the_command_plans_among_cloud_files(tmp_path, capsys, beside):
    scene = Scene.load(SHELF[0])
    shapes = [shape for item in scene.obstacles for shape in item.shapes]
    points = surface_points(shapes, 100_000, np.random.default_rng(0))
    files = tmp_path / "a.pcd", tmp_path / "b.ply", tmp_path / "empty.yaml"
    left = points[:, 1] > 0 if beside else np.ones(len(points), bool)
    files[0].write_bytes(pcd("binary", points[left]))
    files[1].write_bytes(ply("binary_little_endian", points[~left]))
    files[2].write_text("world: {}")
    given = [files[2], SHELF[1], "--cloud", files[0], "--cloud", files[1]] if beside else [files[0], SHELF[1]]
    given += [] if beside else ["--plot", tmp_path / "plan.png"]
    assert stride(capsys, "plan", *given, "--out", tmp_path / "t.json")[::2] == (0, "")
    problem = oracle.Problem(oracle.panda(), scene, Request.load(SHELF[1]))
    assert problem.faults(Trajectory.load(tmp_path / "t.json"), clearance=0.001) == []


def test_the_benchmark_poses_problems_as_clouds(tmp_path, capsys):
    for name, path in zip(("scene1.yaml", "request1.yaml"), SHELF, strict=True):
        (tmp_path / name).symlink_to(path)
    out = stride(capsys, "bench", "mbm", tmp_path, "--clouds=50000", "--json")[1]
    assert json.loads(out)["overall"]["solved"] == 1


def test_the_benchmark_times_raw_clouds(capsys):
    [row] = json.loads(stride(capsys, "bench", "clouds", "--points=10000", "--json")[1])
    assert row["points"] == 10_000
    assert row["kept"] > 1000
