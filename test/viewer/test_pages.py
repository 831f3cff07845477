"""The viewer's page and the mailed page, in headless Chromium, used with the mouse as a person would."""

import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from browser import CHROMIUM, PATIENCE, Tab, chromium, job_of, serving, until
from pytest import approx
from typer.testing import CliRunner

from stride_ros import Request, Scene
from stride_ros.cli.app import app
from stride_ros.locations import DATA

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

GOAL = 0.5, -0.4, 0.22  # Of the example that opens by default.
MARKUP = "<img src=x onerror=window.broken=1>/</script>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def path_end(tab):
    return next((node["end"] for node in tab.nodes("paths") if node["end"]), None)


def goal_of(tab):
    return tab.page.evaluate("window.__viserMutable.nodePoseData['/goal0'].position")


def places(tab, layer):
    return np.array([node["position"] or (0, 0, 0) for node in tab.nodes(layer)])


def fill(tab, label, values):
    """The page sends one change in 50 ms, so each number is given until the next can follow."""
    fields = tab.inputs(label)
    for number, (value, is_taken) in values.items():
        fields.nth(number).fill(str(value))
        until(is_taken)


def stayed_home(tab, url):
    return not tab.errors and all(asked.removeprefix("blob:").startswith(url) for asked in tab.requests)


def test_the_command_s_page_plans_as_the_goal_is_dragged_and_keeps_the_edit_when_it_ends(browser, tmp_path):
    command = [sys.executable, "-m", "stride_ros.cli.main", "view", "--port", "0", "--no-browser"]
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            [url] = re.findall(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            with Tab(browser, url) as tab:
                until(lambda: path_end(tab))
                tab.press("Pause")
                until(lambda: re.match(r"Planned in .*Source: ", tab.status()))
                until(lambda: path_end(tab) == approx(GOAL, abs=2e-3))
                until(lambda: tab.nodes("samples"))
                tab.page.get_by_text("Clearance [mm]: least").wait_for()

                tab.grab(GOAL)
                tab.move_to(target := (0.5, -0.3, 0.4))
                until(lambda: (end := path_end(tab)) and end[2] > 0.3)  # While the button is still down
                tab.page.mouse.up()
                until(lambda: tab.on_screen(goal_of(tab)) == approx(tab.on_screen(target), abs=4))
                until(lambda: path_end(tab) == approx(goal_of(tab), abs=2e-3))
                dragged = goal_of(tab)

                tab.page.reload()
                until(lambda: path_end(tab) == approx(dragged, abs=2e-3))
                assert stayed_home(tab, url)
        finally:
            process.send_signal(signal.SIGTERM)
            output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0
    kept = job_of(output.split("stride view ")[1].strip())
    goal = list(kept.problem.request.goal.positions.values())
    assert kept.robot.link_pose(kept.robot.tool_link, goal, (0.04, 0.04))[:3, 3] == approx(dragged, abs=2e-3)


def test_two_tabs_scrub_edit_follow_and_save_one_scene_whose_names_stay_text(browser, tmp_path):
    text = (
        (DATA / "examples/workcell/scene.yaml")
        .read_text()
        .replace("id: divider", f"id: {json.dumps(MARKUP)}")
    )
    (scene := tmp_path / "scene.yaml").write_text(text)
    job = job_of(scene, DATA / "examples/workcell/request.yaml")
    with serving(job, tmp_path, playing=False) as (viewer, url), Tab(browser, url) as tab:
        until(lambda: path_end(tab))
        tab.page.get_by_text("Clearance [mm]: least").wait_for()
        fill(tab, "Time [s]", {-1: (0.5, lambda: viewer.player.time == 0.5)})
        until(lambda: len(hand := places(tab, "robot")) and hand[:, 1].max() < 0.4)  # It began in the rack.

        def goal_at(axis, value):
            return value, lambda: viewer.bench.ghost.pose.position[axis] == value

        fill(tab, "Tool [m]", {0: goal_at(0, 0.6), 1: goal_at(1, 0.01)})
        until(lambda: f"collides with {MARKUP}" in tab.status())
        until(lambda: [node["text"] for node in tab.nodes("obstacles") if node["text"]] == [MARKUP])
        assert not path_end(tab) and not tab.page.evaluate("window.broken")
        tab.press("Undo")
        until(lambda: path_end(tab) == approx(GOAL, abs=2e-3))

        def can():
            return next(
                (item.shapes[0] for item in viewer.bench.problem.scene.obstacles if item.name == "can"), None
            )

        def drawn(size):
            return any(node["scale"] == approx(size) for node in tab.nodes("obstacles") if not node["text"])

        tab.page.mouse.click(*tab.on_screen((0.35, 0.62, 0.55)))
        until(lambda: [node["text"] for node in tab.nodes("selected")] == ["rack"])
        tab.choose("Selected", "can")
        until(lambda: [node["text"] for node in tab.nodes("selected")] == ["can"])
        fill(tab, "Size [m]", {2: (0.2, lambda: can().height == approx(0.2))})
        until(lambda: drawn([0.03, 0.03, 0.2]))
        tab.press("Delete")
        until(lambda: not drawn([0.03, 0.03, 0.2]))
        tab.press("Undo")
        until(lambda: drawn([0.03, 0.03, 0.2]))

        tab.press("Save")
        tab.page.get_by_text("Saved in").wait_for()
        saved = (tmp_path / "my_cell/scene.json").read_bytes()
        tab.press("sphere")
        until(lambda: drawn([0.08, 0.08, 0.08]))
        tab.press("Save")
        tab.press("Keep them")
        tab.page.get_by_text("Nothing was saved").wait_for()
        assert (tmp_path / "my_cell/scene.json").read_bytes() == saved
        assert Scene.load(tmp_path / "my_cell/scene.json").obstacles[-1].shapes[0].height == approx(0.2)
        assert Request.load(tmp_path / "my_cell/request.json").goal.position == GOAL

        with Tab(browser, url) as second:
            until(lambda: len(second.nodes("obstacles")) == len(tab.nodes("obstacles")))
            second.press("Delete")
        until(lambda: not drawn([0.08, 0.08, 0.08]))
        tab.page.get_by_role("checkbox").click()
        until(lambda: tab.status() == "Following: arrived")
        until(lambda: np.linalg.norm(places(tab, "robot") - GOAL, axis=1).min() < 0.08)
        assert stayed_home(tab, url)


def test_a_plotted_page_plays_with_no_other_file_and_no_server(browser, tmp_path):
    files = [str(DATA / "examples/shelf" / name) for name in ("scene.yaml", "request.yaml")]
    result = CliRunner().invoke(app, ["plan", *files, "--plot", str(page := tmp_path / "plan.html")])
    assert result.exit_code == 0, result.output
    with Tab(browser, page.as_uri(), (500, 400)) as tab:
        until(lambda: path_end(tab) == approx((0.66, 0.24, 0.52), abs=2e-3))
        until(lambda: any(0.1 < z < 0.35 for *_, z in places(tab, "held")))  # The can, on the lower board
        until(lambda: any(z > 0.5 for *_, z in places(tab, "held")))
        assert tab.page.title().startswith("panda: ")
        assert tab.page.get_by_text("Joint velocities").is_visible()
        assert not tab.errors and all(url == page.as_uri() or url.startswith("blob:") for url in tab.requests)
