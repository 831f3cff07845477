"""The PushT suite and example, against gym-pusht's own physics and coverage."""

import json
import runpy

import numpy as np
import oracle
import pytest
from numpy.random import default_rng
from trials import tool_pose
from typer.testing import CliRunner

from stride_ros import JointGoal, Request, Skill
from stride_ros.bench.pusht import suite
from stride_ros.bench.pusht.demonstrations import demonstrated_goal, read_demonstrations, training_set
from stride_ros.bench.pusht.episodes import play, start_episode
from stride_ros.bench.pusht.frames import GOAL, mirrored, observe, to_action, to_target
from stride_ros.cli import bench, bench_pusht
from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.locations import DATA
from stride_ros.tasks.skill.episodes import Episodes

EXAMPLE = DATA / "examples/push_t"


def pushed(state, actions):
    """The observations after each of these actions in the block's frame, with the goal where it starts."""
    field, seen = start_episode(0, GOAL)[0].unwrapped, []
    field.agent.position, field.block.angle, field.block.position = (
        tuple(state[:2]),
        state[4],
        tuple(state[2:4]),
    )
    goal = state[2:]
    for action in actions:
        before, state = state, field.step(to_target(action, state, goal, "block"))[0]
        seen.append(observe(state, before, goal, "block"))
    return np.array(seen)


def test_a_push_is_the_same_wherever_the_block_lies_and_in_a_mirror():
    def start(pose, side):
        return np.r_[to_target(np.array([40 * side, -70]), np.r_[0, 0, pose], GOAL, "block"), pose]

    actions = np.array([[40, -45]] * 6)
    first = pushed(start((256, 256, 0.3), 1), actions)
    assert abs(first[-1, 6]) > 0.1  # It has turned the block.
    assert pushed(start((200, 300, 4.0), 1), actions) == pytest.approx(first, abs=0.01)
    assert pushed(start((256, 256, 0.3), -1), mirrored(actions)) == pytest.approx(mirrored(first), abs=0.01)


@pytest.mark.parametrize("frame", ["block", "goal"])
def test_demonstrations_toward_another_goal_teach_the_same(frame):
    rng = default_rng(0)
    states, targets = rng.uniform(100, 300, (6, 5)), rng.uniform(100, 300, (6, 2))
    states[[2, 5], 2:] = GOAL + np.array([[2, -1, 0.03 - 2 * np.pi], [-3, 2, -0.02]])
    here = Episodes.of(states, targets, [3, 6])
    there = Episodes.of(states + np.array([100, 100, 100, 100, 0]), targets + 100, [3, 6])
    assert demonstrated_goal(here) == pytest.approx(GOAL)
    assert demonstrated_goal(there) == pytest.approx((356, 356, np.pi / 4))
    for one, other in zip(training_set(here, frame), training_set(there, frame), strict=True):
        assert one == pytest.approx(other)
    assert not training_set(here, frame).observations[3, 2:4].any()  # An episode starts at rest.
    assert to_target(to_action(targets, states, GOAL, frame), states, GOAL, frame) == pytest.approx(targets)


def test_the_bundled_skill_covers_the_goal():
    skill, rng = Skill.load(EXAMPLE / "skill.safetensors"), default_rng(0)
    final, greatest, steps = play(lambda seen: skill.plan(seen, rng)[:, :1], range(8), GOAL, "block").T
    assert np.median(final) > 0.9 and (final <= greatest).all()
    assert (steps[final <= 0.95] == 300).all()


def test_the_command_trains_once_and_reports(tmp_path, monkeypatch):
    states = default_rng(0).uniform(100, 400, (20, 5))
    states[-1, 2:] = 356, 356, 0.8
    np.savez(tmp_path / "demonstrations.npz", state=states, action=states[:, :2], episode_ends=[20])
    arguments = ["pusht", str(tmp_path), *f"--episodes 2 --steps 2 --json --work {tmp_path}".split()]
    monkeypatch.setattr(suite, "METHODS", {name: m._replace(executed=8) for name, m in suite.METHODS.items()})
    report = json.loads(CliRunner().invoke(bench.app, arguments, catch_exceptions=False).stdout)
    assert [goal["pose"][0] for goal in report["goals"].values()] == [256, 356]
    assert [line.split()[0] for line in suite.table(report).splitlines()[1:4]] == [*suite.METHODS]
    monkeypatch.delattr(suite, "fit_skill")
    assert CliRunner().invoke(bench.app, arguments, catch_exceptions=False).exit_code == 0
    monkeypatch.setattr(bench_pusht, "find_spec", lambda name: name != "gym_pusht")
    with pytest.raises(Unsupported, match="gym-pusht"):
        CliRunner().invoke(bench.app, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": None}, "it has no action"),
        ({"state": np.zeros((3, 4))}, "a state needs 5"),
        ({"episode_ends": [2]}, "episode_ends"),
        ({"state": np.array([{}] * 3)}, "holds Python objects"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, change, cause):
    arrays = {"state": np.zeros((3, 5)), "action": np.zeros((3, 2)), "episode_ends": [3]} | change
    np.savez(path := tmp_path / "shown.npz", **{name: a for name, a in arrays.items() if a is not None})
    with pytest.raises(MalformedFile, match=cause):
        read_demonstrations(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(MalformedFile, match=r"shown\.npz: is not an \.npz"):
        read_demonstrations(path)


def test_the_panda_s_tool_pushes_the_block_and_touches_nothing_else():
    names, tools, covered = runpy.run_path(str(EXAMPLE / "push.py")), [], []
    for number, (sim, table) in enumerate(names["run"](seconds=15)):
        if number % 50 == 0:
            still = Request(q := sim.arm.position, JointGoal(q))
            assert oracle.Problem(oracle.panda(), names["SCENE"], still).gap(q, 0.01) > 0
            covered.append(table.coverage)
            tools.append(tool_pose(q).translation - names["tool_at"](table.state[:2]).position)
    assert not sim.reflex and abs(np.array(tools)[:, :2]).max() < 1e-4
    assert max(covered) > 0.5 > covered[0]
    assert len(names["picture"](sim, table)) > 4
