"""Files past a limit are refused by it, and before what they describe is built."""

import io
import json
import tracemalloc
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
import trimesh

from stride_ros import Intrinsics, Robot, Scene, SequenceRequest
from stride_ros.bench.pusht.demonstrations import read_demonstrations
from stride_ros.diffusion.prior import Prior
from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.formats.files.packages import package_name
from stride_ros.formats.files.tensors import load_tensors, save_tensors
from stride_ros.formats.mesh.reader import read_mesh
from stride_ros.formats.request import batch_files
from stride_ros.formats.request.cartesian_message import as_motion_request
from stride_ros.formats.request.replay import replay_arguments
from stride_ros.formats.robot import xacro_process
from stride_ros.formats.robot.macros import Expander
from stride_ros.formats.scene import octree
from stride_ros.locations import DATA

ARM = (Path(__file__).parents[1] / "samples/arm/arm.urdf").read_text()
BOX = trimesh.creation.box()
PLY = "ply\nformat {} 1.0\nelement vertex 1\nproperty float x\nelement face {}\n"
PLY += "property list uchar int vertex_index\n"
XACRO = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="arm">{}</robot>'
FORK = '<xacro:macro name="m" params="n"><xacro:if value="${n}">' + 2 * '<xacro:m n="${n - 1}"/>'


def instanced_gltf():
    model = json.loads(BOX.export(file_type="gltf", embed_buffers=True)["model.gltf"])
    model["meshes"][0]["primitives"] *= 300
    return json.dumps(model | {"nodes": [{"mesh": 0}] * 200, "scenes": [{"nodes": [*range(200)]}]})


def instanced_collada():
    head, rest = BOX.export(file_type="dae").decode().split("</mesh>")
    head += 300 * head[head.index("<triangles") : head.index("</triangles>") + 12]
    start = rest.index("<instance_geometry")
    instance = rest[start : rest.index(">", start)].rstrip("/") + "/>"
    return f"{head}</mesh>{rest[:start]}{200 * instance}{rest[start:]}"


@pytest.mark.parametrize(
    ("name", "content", "read", "text"),
    [
        ("a.obj", lambda: "f 1 2 3\n" * 6_000_001, read_mesh, "6,000,000 triangles"),
        ("a.stl", lambda: "solid\n" + "endfacet\n" * 6_000_001, read_mesh, "6,000,000 triangles"),
        (
            "a.ply",
            lambda: PLY.format("binary_little_endian", 6_000_001) + "end_header\n" + "\0" * 6_000_005,
            read_mesh,
            "6,000,000 triangles",
        ),
        ("a.ply", lambda: PLY.format("ascii", 1) + "end_header\n" + "11\n" * 10**6, read_mesh, "more data"),
        (
            "a.pcd",
            lambda: "FIELDS x y z\nPOINTS 1\nDATA ascii\n" + "1 1 1\n" * 10**6,
            Scene.load,
            "the 1 points",
        ),
        ("a.dae", lambda: "<a/>" * 2_000_001, read_mesh, "2,000,000 XML tags"),
        ("a.gltf", lambda: "[" + "[]," * 3_000_001, read_mesh, "3,000,000 values"),
        ("a.gltf", instanced_gltf, read_mesh, "50,000 parts"),
        ("a.dae", instanced_collada, read_mesh, "50,000 parts"),
        ("k.txt", lambda: "1.5 " * 10**6, Intrinsics.load, "1,000 numbers"),
        ("a.yaml", lambda: "items: [" + "{}," * 1001 + "]", SequenceRequest.load, "limit of 1,000"),
    ],
)
def test_refusing_takes_little_more_memory_than_the_file(tmp_path, name, content, read, text):
    size = (path := tmp_path / name).write_text(content())
    with pytest.raises(MalformedFile, match=text):
        read(path)  # What this imports is not counted.
    tracemalloc.start()
    with pytest.raises(MalformedFile):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert peak < 4 * size + 4e6


def test_an_octree_is_read_no_further_than_its_limit(monkeypatch):
    monkeypatch.setattr(octree, "MOST_POINTS", 100)
    with pytest.raises(ValueError, match="limit of 100 occupied cells"):
        octree.occupied_cubes(
            b"\xff\xff" + (b"\xff\xff" + b"\xaa\xaa" * 8) * 7, 0, 0.01
        )  # It is cut short, too.


def test_waypoints_are_counted_before_they_are_read():
    with pytest.raises(ValueError, match="limit of 100,000"):
        as_motion_request({"waypoints": ["no pose"] * 100_001})


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (FORK + '</xacro:if></xacro:macro><xacro:m n="40"/>', "limit of 500 macro calls"),
        ('<xacro:include filename="a.xacro"/>', "recursion"),
        ('<xacro:include filename="/dev/stdin"/>', "no element found"),
        ("<a b=\"${'a' * 10**10}\"/>", "limit of 1 GiB"),
    ],
)
def test_a_xacro_file_that_runs_away_is_stopped(tmp_path, monkeypatch, body, text):
    monkeypatch.setattr(xacro_process, "MOST_CALLS", 500)
    (tmp_path / "a.xacro").write_text(XACRO.format(body))
    with pytest.raises(MalformedFile, match=f"(a.xacro|stdin): xacro: .*{text}"):
        Expander({}, ()).text(tmp_path / "a.xacro")


@pytest.mark.parametrize(
    "expression", ["${9**9**9}", "$(eval 9**9**9)", "${python.sum(python.range(10**12))}"]
)
def test_an_expression_that_never_ends_is_stopped(tmp_path, monkeypatch, expression):
    monkeypatch.setattr(xacro_process, "EXPRESSION_SECONDS", 0.05)
    (tmp_path / "a.xacro").write_text(XACRO.format(f'<a b="{expression}"/>'))
    with pytest.raises(MalformedFile, match=r"an expression takes longer than the limit of 0\.05 s"):
        Expander({}, ()).text(tmp_path / "a.xacro")


def test_the_whole_file_has_a_limit_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(xacro_process, "MOST_SECONDS", 0.2)
    (tmp_path / "a.xacro").write_text(XACRO.format('<a b="${9**9**9}"/>'))
    with pytest.raises(MalformedFile, match=r"limit of 0\.2 s"):
        Expander({}, ()).text(tmp_path / "a.xacro")


def test_includes_that_fan_out_are_counted(tmp_path):
    for n in range(30):
        (tmp_path / f"{n}.xacro").write_text(XACRO.format(2 * f'<xacro:include filename="{n + 1}.xacro"/>'))
    (tmp_path / "30.xacro").write_text(XACRO.format(""))
    with pytest.raises(MalformedFile, match="limit of 1,000 files"):
        Expander({}, ()).text(tmp_path / "0.xacro")


def snake(joints):
    joint = '<parent link="{0}"/><child link="{1}"/></joint><link name="{1}"/>'
    parts = "".join(f'<joint name="j{n}" type="continuous">' + joint.format(n, n + 1) for n in range(joints))
    return f'<robot name="snake"><link name="0"/>{parts}</robot>'


@pytest.mark.parametrize(
    ("urdf", "srdf", "text"),
    [
        (ARM.replace("</robot>", "<a>" * 65 + "</a>" * 65 + "</robot>"), None, "limit of 64 levels"),
        (ARM.replace('<axis xyz="1 0 0"/>', '<axis xzy="1 0 0"/>'), None, "<axis> needs the attribute 'xyz'"),
        (ARM.replace('xyz="1 0 0"', 'xyz="1e-200 0 0"'), None, "the axis is zero"),
        (ARM.replace('izz="0.004"', 'izz="1e308"'), None, "izz of <inertia> is past the limit"),
        (ARM, "<robot>" + "<group/>" * 2001 + "</robot>", "limit of 2,000 groups"),
        (snake(101), None, "101 joints to plan, past the limit of 100"),
    ],
    ids=["deep", "misspelt axis", "short axis", "inertia", "groups", "joints"],
)
def test_descriptions(urdf, srdf, text):
    with pytest.raises((MalformedFile, Unsupported), match=text):
        Robot.from_text(urdf, srdf)


def test_the_assistants_file_has_the_limits_of_all_yaml(tmp_path):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    config = "moveit_setup_assistant_config: {urdf: {relative_path: *a40}}"
    (tmp_path / ".setup_assistant").write_text(f"a0: &a0 [1, 1]\n{aliases}{config}")
    with pytest.raises(MalformedFile, match="expands to more than the limit"):
        Robot.load(tmp_path)


def test_a_priors_notes_cannot_ask_for_endless_layers(tmp_path):
    notes, arrays = load_tensors(DATA / "models/general.safetensors", "prior", 2)
    notes["network"]["scene_blocks"] = 10**12
    save_tensors(tmp_path / "prior", "prior", 2, notes, arrays)
    with pytest.raises(MalformedFile, match="damaged prior: a network's sizes"):
        Prior.load(tmp_path / "prior")


def sparse_tensors(path, entries, notes=""):
    """A safetensors file of (type, bytes) arrays of zeros, which take no room on disk."""
    header, end = {"__metadata__": {"stride": f'{{"kind": "prior", "version": 2{notes}}}'}}, 0
    for number, (kind, size) in enumerate(entries):
        header[number] = {"dtype": kind, "shape": [size], "data_offsets": [end, end := end + size]}
    with open(path, "wb") as file:
        file.write(len(text := json.dumps(header).encode()).to_bytes(8, "little") + text)
        file.truncate(file.tell() + end)
    return path


@pytest.mark.parametrize(
    ("entries", "notes", "text"),
    [
        ([("U8", 2**31)], lambda: "", "larger than the limit of 2,048 MiB"),
        ([("U8", 1)] * 10_001, lambda: "", "10,000 arrays"),
        ([("F8_E5M2", 1)], lambda: "", "type F8_E5M2"),
        ([], lambda: " " * 2**24, "header is larger than the limit of 16 MiB"),
        ([], lambda: ', "a": ' + "[" * 100 + "]" * 100, "64 levels"),
    ],
)
def test_a_model_is_measured_before_it_is_read(tmp_path, entries, notes, text):
    with pytest.raises(MalformedFile, match=text):
        Prior.load(sparse_tensors(tmp_path / "prior", entries, notes()))


@pytest.mark.parametrize(
    "change", [lambda views: {"reach": 10**400}, lambda views: {"limbs": views["limbs"] * 101}]
)
def test_a_priors_viewpoints_are_bounded(tmp_path, change):
    notes, arrays = load_tensors(DATA / "models/general.safetensors", "prior", 2)
    notes["viewpoints"] |= change(notes["viewpoints"])
    save_tensors(tmp_path / "prior", "prior", 2, notes, arrays)
    with pytest.raises(MalformedFile, match="damaged prior"):
        Prior.load(tmp_path / "prior")


def test_an_archive_cannot_hide_a_bomb_behind_a_small_size(tmp_path):
    with ZipFile(tmp_path / "a.npz", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name in "state", "action", "episode_ends":
            archive.writestr(f"{name}.npy", bytes(2**25 * (name == "state")))
        archive.getinfo("state.npy").file_size = 100
    tracemalloc.start()
    with pytest.raises(MalformedFile, match="CRC"):
        read_demonstrations(tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_an_array_in_an_archive_must_have_the_size_that_it_claims(tmp_path):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**30, 5)}
    )
    with ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in "state", "action", "episode_ends":
            archive.writestr(f"{name}.npy", header.getvalue())
    with pytest.raises(MalformedFile, match="has 0 bytes of data"):
        read_demonstrations(tmp_path / "a.npz")


@pytest.mark.parametrize(("size", "name"), [(2**20, "declared"), (2**20 + 1, "folder")])
def test_a_manifest_past_its_limit_is_passed_over(tmp_path, size, name):
    (folder := tmp_path / "folder").mkdir()
    (folder / "package.xml").write_text("<package><name>declared</name></package>".ljust(size))
    assert package_name(folder) == name


def test_a_replays_script_is_limited(tmp_path):
    script = 'cd "$(dirname "$0")" && stride plan scene.json request.json "$@"\n'
    (tmp_path / "replay.sh").write_text(script.ljust(2**20))
    assert replay_arguments(tmp_path)[-2:] == ["scene.json", "request.json"]
    (tmp_path / "replay.sh").write_text(script.ljust(2**20 + 1))
    with pytest.raises(MalformedFile, match=r"replay\.sh: is larger than the limit of 1 MiB"):
        replay_arguments(tmp_path)


def test_results_are_limited_by_the_line_and_none_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(batch_files, "MAX_BYTES", 2**20)
    path, outcome = tmp_path / "out.jsonl", json.dumps({"error": "x" * 600_000})
    batch_files.ResultsFile(path, {}).add([(1, "a", outcome), (2, "b", outcome)])
    (resumed := batch_files.ResultsFile(path, {})).add([(3, "c", outcome.replace("x", "xx"))])
    whole = path.read_bytes()
    with pytest.raises(MalformedFile, match="line 4: is larger than the limit of 1 MiB"):
        batch_files.ResultsFile(path, {})
    assert resumed.digests == {1: "a", 2: "b", 3: "c"} and path.read_bytes() == whole
