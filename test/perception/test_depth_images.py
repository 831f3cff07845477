"""Depth images, intrinsics and other libraries' geometry, in the forms in which people have them."""

import io
import json
import struct
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
import yaml
from PIL import Image
from scipy.spatial.transform import Rotation

from stride_ros import Cloud, DepthImage, Intrinsics, Mesh, Obstacle, Pose, Scene
from stride_ros.errors import InvalidInput, MalformedFile, UnusableCloud
from stride_ros.perception.camera_messages import read_view

K = [[50.0, 0, 3.5], [0, 60.0, 2.5], [0, 0, 1]]
FLAT = np.ravel(K).tolist()
MILLIMETRES = np.arange(1000, 1048, dtype=np.uint16).reshape(6, 8)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_each_form_of_an_image_gives_the_same_points(tmp_path):
    pixels = MILLIMETRES.copy()
    pixels[0, :2] = 0, 65535
    metres = np.where(pixels % 65535, pixels / 1000, np.inf)
    (tmp_path / "depth.png").write_bytes(png(pixels))
    np.save(tmp_path / "depth.npy", metres[..., None])
    for image in (
        DepthImage(pixels, K),
        DepthImage(np.asfortranarray(metres), (50, 60, 3.5, 2.5)),
        DepthImage(5 * (pixels % 65535).astype(">i4"), K, scale=0.0002),
        *(DepthImage.load(tmp_path / name, K) for name in ("depth.png", "depth.npy")),
    ):
        points = image.points()
        assert points[5, 0] == pytest.approx([-3.5 / 50 * 1.04, 2.5 / 60 * 1.04, 1.04])
        assert np.isnan(points[0, :2]).all() and np.isfinite(points).sum() == 3 * 46


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("excel.csv", "50,0;0;3,5\r\n0;60;2,5\r\n0;0;1\r\n"),
        ("matlab.txt", "[50,0,3.5;0,60,2.5;0,0,1]"),
        (
            "opencv.yml",
            "%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n"
            "   dt: d\n   data: [50., 0., 3.5, 0., 60., 2.5, 0., 0., 1.]",
        ),
        ("k.txt", "# K\r\n5.0e+01 0 3.5\r\n0 60 2.5\r\n0 0 1\r\n"),
        ("k.csv", "50,0,3.5,0\n0,60,2.5,0\n0,0,1,0\n0,0,0,1"),
        ("info.yaml", yaml.safe_dump({"K": FLAT, "D": [0.0] * 5, "width": 8, "height": 6}) + "---\n"),
        ("ost.yaml", yaml.safe_dump({"image_width": 8, "image_height": 6, "camera_matrix": {"data": FLAT}})),
        (
            "open3d.json",
            json.dumps({"width": 8, "height": 6, "intrinsic_matrix": np.transpose(K).ravel().tolist()}),
        ),
        ("realsense.json", '{"fx": 50, "fy": 60, "ppx": 3.5, "ppy": 2.5, "coeffs": [0, 0, 0, 0, 0]}'),
        (
            "binned.yaml",
            "{k: [100, 0, 17, 0, 120, 5, 0, 0, 1], binning_x: 2, binning_y: 2, roi: {x_offset: 10}}",
        ),
    ],
)
def test_each_form_of_intrinsics_is_read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    lens = DepthImage(MILLIMETRES, tmp_path / name).intrinsics
    assert (lens.fx, lens.fy, lens.cx, lens.cy, lens.distortion) == (50, 60, 3.5, 2.5, ())


@pytest.mark.parametrize("model", ["rational_polynomial", "equidistant"])
def test_a_distorted_pixel_gets_the_ray_that_the_lens_bends_to_it(model):
    k1, k2, p1, p2, k3, k4, k5, k6 = coefficients = 0.5, -0.03, 0.002, -0.001, -0.002, 0.85, 0.08, -0.01
    lens = Intrinsics(50, 50, 31.5, 23.5, None, coefficients[: 4 if model == "equidistant" else 8], model)
    x, y = lens.rays(48, 64)
    r = np.hypot(x, y)
    if model == "equidistant":
        t = np.arctan(r)
        u, v = np.array([x, y]) / r * (t + k1 * t**3 + k2 * t**5 + p1 * t**7 + p2 * t**9)
    else:
        gain = (1 + k1 * r**2 + k2 * r**4 + k3 * r**6) / (1 + k4 * r**2 + k5 * r**4 + k6 * r**6)
        u = x * gain + 2 * p1 * x * y + p2 * (r**2 + 2 * x**2)
        v = y * gain + p1 * (r**2 + 2 * y**2) + 2 * p2 * x * y
    assert np.array([50 * v + 23.5, 50 * u + 31.5]) == pytest.approx(np.indices((48, 64)), abs=0.01)


@pytest.mark.parametrize(
    ("depth", "lens", "cause"),
    [
        (MILLIMETRES.astype(np.uint8), K, "16 bits"),
        (np.zeros((6, 8, 3)), K, "shape"),
        (MILLIMETRES, {"k": FLAT, "width": 640, "height": 480}, "for 640 x 480"),
        (MILLIMETRES, (600, 600, 320, 240), "column 320"),
        (MILLIMETRES, (0.9, 1.2, 0.5, 0.5), "in pixels"),
        (MILLIMETRES, {"k": [0] * 9}, "intrinsics must be"),
    ],
)
def test_an_image_that_does_not_fit_is_refused(depth, lens, cause):
    with pytest.raises(InvalidInput, match=cause):
        DepthImage(depth, lens)


def test_a_file_that_is_no_depth_image_is_refused(tmp_path):
    whole = png(np.random.default_rng(0).integers(1, 9999, (6, 8), np.uint16))
    for data, cause in (
        (whole[:-60], "damaged"),
        (png(np.zeros((6, 8), np.uint8)), "16-bit"),
        (b"P5", "not a PNG"),
    ):
        (tmp_path / "depth.png").write_bytes(data)
        with pytest.raises(MalformedFile, match=cause):
            DepthImage.load(tmp_path / "depth.png", K)


def test_ros_images_are_read_with_padding_byte_order_and_compression():
    info = {"k": FLAT, "p": [25.0, 0, 3.5, 0, 0, 30.0, 2.5, 0, 0, 0, 1, 0], "d": [0.1, 0, 0, 0, 0]}
    padded = np.pad(MILLIMETRES, ((0, 0), (0, 1))).astype(">u2").tobytes()
    raw = SimpleNamespace(encoding="16UC1", is_bigendian=1, height=6, width=8, step=18, data=padded)
    inverse = np.rint(10100e3 / MILLIMETRES - 1009).astype(np.uint16)
    for message in (
        raw,
        SimpleNamespace(format="16UC1; compressedDepth png", data=bytes(12) + png(MILLIMETRES)),
        SimpleNamespace(
            format="32FC1; compressedDepth", data=struct.pack("<iff", 0, 10100, -1009) + png(inverse)
        ),
    ):
        assert read_view("/depth/image", message, info).depth == pytest.approx(MILLIMETRES / 1000, abs=1e-4)
    assert read_view("/depth/image_rect_raw", raw, info).intrinsics == Intrinsics(25, 30, 3.5, 2.5)
    assert read_view("/direct/depth/image_raw", raw, info).intrinsics.distortion == (0.1, 0, 0, 0, 0)
    for change, given, cause in (
        ({"step": 16}, info, "bytes"),
        ({"encoding": "rgb8"}, info, "rgb8"),
        ({}, None, "/a/camera_info"),
    ):
        with pytest.raises(UnusableCloud, match=cause):
            read_view("/a/image", SimpleNamespace(**vars(raw) | change), given)


def test_a_pose_comes_from_a_rounded_matrix_but_not_a_scaled_or_transposed_one():
    pose = Pose((1, 2, 3), Rotation.from_rotvec((2, -1, 2)).as_quat())
    assert Pose.from_matrix(pose.matrix().round(3)).matrix() == pytest.approx(pose.matrix(), abs=1e-3)
    for wrong in pose.matrix().T, pose.matrix()[:3] * 2, pose.matrix() * (-1, 1, 1, 1):
        with pytest.raises(InvalidInput, match="matrix"):
            Pose.from_matrix(wrong)


def test_npy_points_are_read_in_their_usual_layouts(tmp_path):
    points, path = np.random.default_rng(0).uniform(0, 1, (12, 3)).astype(np.float32), tmp_path / "cloud.npy"
    for array in (
        points,
        points.T,
        points.reshape(3, 4, 3),
        np.c_[points, points],
        np.rec.fromarrays(points.T, names="x,y,z"),
    ):
        np.save(path, array)
        assert np.array_equal(Scene.load(path).obstacles[0].shapes[0].points, points)
    for array, cause in (
        (np.array([{}]), "Python objects"),
        (np.ones((48, 64)), "intrinsics"),
        (points * 1e3, "scale"),
    ):
        np.save(path, array)
        with pytest.raises(MalformedFile, match=cause):
            Scene.load(path)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(MalformedFile, match="bytes of data"):
        Scene.load(path)


def test_other_libraries_clouds_and_meshes_are_shapes():
    box = trimesh.creation.box((0.1, 0.2, 0.3))
    # Open3D's own classes, as far as they are read.
    cloud = type("PointCloud", (), {"points": box.vertices.tolist()})()
    mesh = SimpleNamespace(vertices=box.vertices, triangles=box.faces)
    for theirs in cloud, trimesh.PointCloud(box.vertices), SimpleNamespace(to_legacy=lambda: cloud):
        for ours in Cloud(theirs), *Obstacle("scan", theirs).shapes:
            assert ours.points == pytest.approx(box.vertices)
    for theirs in box, mesh:
        for ours in Mesh(theirs), *Obstacle("part", [theirs]).shapes:
            assert np.array_equal(ours.vertices[ours.triangles], box.triangles)
