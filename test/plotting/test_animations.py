"""Playbacks, their curves, the files that they are written to, and the server that shows them."""

import pickle
from html import unescape

import numpy as np
import pytest
import trimesh
import viser
from PIL import Image
from pytest import approx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, Request, Robot, Scene, SequenceRequest, Sphere
from stride_ros.errors import InvalidInput
from stride_ros.locations import DATA
from stride_ros.planning.states import start_cell
from stride_ros.plotting.browser.canvas import Canvas
from stride_ros.plotting.browser.server import Server
from stride_ros.plotting.cell_view import SceneLook
from stride_ros.plotting.charts import Charts
from stride_ros.plotting.drawing import SolidItem
from stride_ros.plotting.figure import save_figure
from stride_ros.plotting.playback import motion_playback, sequence_playback
from stride_ros.plotting.visuals import link_looks

TURN = Request("ready", JointGoal({"panda_joint1": 0.3}), timeout=600)


@pytest.fixture(scope="module")
def planner():
    return Planner("panda", None)


@pytest.fixture(scope="module")
def server():
    yield (running := Server())
    running.stop()


def test_the_clearance_is_the_gap_to_where_a_moving_obstacle_is_drawn(planner):
    scene = Scene([Obstacle("lid", Box((3, 3, 0.02), Pose((0, 0, 0.92))), velocity=(0, 0, -0.1))])
    cell, look = start_cell(planner.robot, scene, "ready", ()), SceneLook()
    playback = motion_playback(cell, planner.plan(scene, TURN))
    charts = Charts(playback)
    for time, clearance in zip(charts.times[::5], charts.clearances[::5], strict=True):
        layers = playback.layers(time, look)
        meshes = [shape for item in layers["robot"] for shape in item.shapes]
        top = max(
            (mesh.vertices @ mesh.pose.matrix()[2, :3]).max() + mesh.pose.position[2] for mesh in meshes
        )
        assert clearance == approx(
            min(layers["obstacles"][0].shapes[0].pose.position[2] - 0.01 - top, 0.15), abs=2e-3
        )
    assert charts.clearances[-1] < min(charts.clearances[0], 0.149)


def test_a_sequence_s_object_goes_from_the_scene_into_the_hand_and_back_without_a_jump(planner):
    scene = Scene.load(DATA / "examples/sequence/scene.yaml")
    request = SequenceRequest.load(DATA / "examples/sequence/sequence.yaml")
    plan = planner.plan_sequence(scene, SequenceRequest(request.start, request.steps, 600))
    playback, look = sequence_playback(planner.robot, request.steps, plan), SceneLook()
    name = next(move.object_id for move in plan.moves if getattr(move, "object_id", ""))
    seen = [
        (layer, item.shapes[0].pose.position)
        for time in playback.frame_times(50, 1000)
        for layer, items in playback.layers(time, look).items()
        for item in items
        if item.group == name
    ]
    layers, positions = zip(*seen, strict=True)
    assert (layers[0], "held" in layers, layers[-1]) == ("obstacles", True, "obstacles")
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 0.05 < np.ptp(positions, axis=0).max()
    assert [step.text.split(".")[0] for step in playback.steps] == [str(n) for n in range(len(request.steps))]


def test_a_gif_takes_as_long_as_the_motion_and_its_pauses(planner, tmp_path):
    result = planner.plan(Scene(), TURN)
    save_figure(tmp_path / "plan.GIF", planner.robot, Scene(), TURN, result)
    with Image.open(tmp_path / "plan.GIF") as gif:
        frames = [
            (gif.seek(n), gif.info["duration"], np.array(gif.convert("L")))[1:] for n in range(gif.n_frames)
        ]
    assert sum(length for length, _ in frames) / 1e3 == approx(result.trajectory.duration + 1.2, abs=0.06)
    assert (frames[0][1] != frames[-1][1]).mean() > 0.01


def test_a_notebook_gets_the_whole_page_and_a_result_still_pickles_lightly(planner, capsys):
    urdf = (DATA / "urdf/panda.urdf").read_text().replace('name="panda"', 'name="&lt;b&gt;é"', 1)
    robot = Robot.from_text(
        urdf.replace('filename="', f'filename="{DATA}/urdf/'), (DATA / "urdf/panda.srdf").read_text()
    )
    result = Planner(robot, None, warm_for=()).plan(Scene(), TURN)
    page = result.show()
    assert unescape(page._repr_html_().split('"')[1]) == page.html
    assert "&lt;b&gt;é" in page.html and "<b>é" not in page.html and not capsys.readouterr().out
    assert len(pickle.dumps(result)) < 20_000


def test_the_canvas_moves_a_node_in_place_and_draws_a_crowd_as_one(server):
    canvas, grey = Canvas(server.scene), (0.5, 0.5, 0.5, 1.0)

    def show(*shapes):
        canvas.show({"layer": [SolidItem(shapes, grey, "a/../name")]})
        return [node for n in range(9) if (node := server.scene.get_handle_by_name(f"/layer/{n}"))]

    [first] = show(Box((1, 1, 1)))
    [second] = show(Box((1, 2, 3), Pose((4, 5, 6), (1, 0, 0, 0))))
    assert first is second and (*second.scale, *second.position, *second.wxyz) == (
        1,
        2,
        3,
        4,
        5,
        6,
        0,
        1,
        0,
        0,
    )
    [crowd] = show(*(Sphere(0.1, Pose((x, 0, 0))) for x in range(500)))
    assert crowd.batched_positions[-1].tolist() == [499, 0, 0] and not show()


def test_the_server_is_on_loopback_and_lets_in_only_its_own_page(server):
    def first_message(origin):
        address, protocols = server.url.replace("http", "ws"), [f"viser-v{viser.__version__}"]
        with connect(address, origin=origin, subprotocols=protocols, proxy=None, open_timeout=120) as socket:
            return socket.recv(120)

    assert server.get_host() == "127.0.0.1" and first_message(server.url)
    with pytest.raises(ConnectionClosed, match="own page"):
        first_message("http://localhost:1")
    with pytest.raises(InvalidInput, match="cannot listen"):
        Server("a" * 300)


def test_a_link_looks_like_its_visual_mesh_or_else_like_its_hulls(tmp_path):
    red = trimesh.creation.box((100, 200, 300))
    red.visual.face_colors = 204, 51, 51, 255
    red.export(tmp_path / "red.glb")
    (tmp_path / "broken.dae").write_text("<COLLADA")
    urdf = (DATA / "urdf/panda.urdf").read_text().replace('filename="', f'filename="{DATA}/urdf/')
    urdf = urdf.replace(
        f'{DATA}/urdf/hulls/panda/link1.stl"', f'{tmp_path}/red.glb" scale="0.001 0.001 0.001"', 1
    )
    urdf = urdf.replace(f"{DATA}/urdf/hulls/panda/link2.stl", f"{tmp_path}/broken.dae", 1)
    looks = link_looks(robot := Robot.from_text(urdf))
    [(box, shade)], [(hull, _)] = looks["panda_link1"], looks["panda_link2"]
    assert np.ptp(box.vertices, axis=0) == approx((0.1, 0.2, 0.3)) and shade == approx((0.8, 0.2, 0.2, 1))
    assert np.ptp(hull.vertices, axis=0) == approx(
        np.ptp(np.vstack(robot.geometry["panda_link2"].hulls), axis=0)
    )
