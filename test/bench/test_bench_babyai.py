"""The BabyAI suite, against minigrid's own rules."""

import json

import numpy as np
import pytest
from minigrid.core.actions import Actions
from minigrid.utils.baby_ai_bot import BabyAIBot
from typer.testing import CliRunner

from stride_ros.bench.babyai import levels, suite
from stride_ros.bench.babyai.episodes import demonstration, play
from stride_ros.bench.babyai.tokens import HORIZON, NETWORK, _wanted, context
from stride_ros.cli import bench
from stride_ros.errors import UnknownName, Unsupported
from stride_ros.tasks.flow.network import checked_tokens


@pytest.mark.parametrize("level", levels.LEVELS)
def test_a_demonstration_replays_and_its_tokens_say_where_the_agent_goes(level):
    contexts, plans = demonstration(level, 7)
    checked_tokens(contexts, NETWORK.features, 3, "contexts")
    checked_tokens(plans, NETWORK.streams, 3, "plans")
    actions, left = plans[::2, 0, 0], iter(plans[::2, :1, 0])
    assert play(level, [7], 500, lambda _: next(left)[None]) == [len(actions)]
    assert play(level, [7], 5, lambda _: np.array([[Actions.pickup]])) == [np.inf]
    # Dead reckoning, in which a place is ahead + i right. It holds for the mirror images too.
    action, ahead, right, turns = np.moveaxis(plans[..., :4].astype(int), -1, 0)
    place = ahead + 1j * right - (HORIZON - 1) * (1 + 1j)
    turning = (action == Actions.right) * 1 - (action == Actions.left)
    assert (place[:, 0] == 0).all() and (np.diff(turns) % 4 == turning[:, :-1] % 4).all()
    assert np.diff(place) == pytest.approx(((action == Actions.forward) * 1j**turns)[:, :-1])


def test_a_context_places_the_wanted_object_as_minigrid_does():
    for seed in range(5):
        episode = levels.start_episode("empty room", seed, 9)
        x, y = episode.get_view_coords(*episode.instrs.desc.obj_poss[0])
        ahead, right = 6 - y, x - 3
        assert (context(episode)[1, 1:3] - 9).tolist() == [ahead, right]
        assert (context(episode, mirrored=True)[1, 1:3] - 9).tolist() == [ahead, -right]


def test_only_the_next_of_two_ordered_doors_is_wanted():
    orders = set()
    for seed in range(12):
        episode, opened = levels.start_episode("doors", seed, 99), []
        bot, ended = BabyAIBot(episode), False
        while not ended:
            [wanted] = _wanted(episode.instrs)
            if (action := bot.replan()) == Actions.toggle:
                assert episode.grid.get(*episode.front_pos) is wanted
                opened.append(wanted)
            _, reward, ended, _, _ = episode.step(action)
        assert reward > 0
        orders.add((type(episode.instrs).__name__, len(opened)))
    assert orders == {("OpenInstr", 1), ("BeforeInstr", 2), ("AfterInstr", 2)}


def test_the_suite_learns_to_beat_random_actions(tmp_path, monkeypatch):
    monkeypatch.setitem(
        levels.TASKS, "Near", levels.BabyAiTask("trial", "empty room", "empty room", 30, 15, (3, 2, 1.5, 1))
    )
    options = f"babyai --task Near --episodes 12 --demonstrations 30 --steps 60 --json --work {tmp_path}"
    result = CliRunner().invoke(bench.app, options.split(), catch_exceptions=False)
    report = json.loads(result.stdout)
    paper, tight = report["tasks"]["Near"]["limits"].values()
    assert all(tight["success"][method][0] <= paper["success"][method][0] for method in paper["success"])
    assert min(paper["success"][method][0] for method in ("mask", "uniform", "cloning")) > 0.5
    assert paper["success"]["LEAP"][0] > paper["success"]["random"][0]
    assert paper["mask_gain"]["random"][0] > 0.3
    assert suite.table(report).splitlines()[1].split()[:3] == [
        "mask",
        "3.0",
        f"{100 * paper['success']['mask'][0]:.1f}",
    ]


def test_an_unknown_task_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    arguments = ["babyai", "--task", "Maze", "--work", str(tmp_path)]
    with pytest.raises(UnknownName, match="MazeClose"):
        CliRunner().invoke(bench.app, arguments, catch_exceptions=False)
    monkeypatch.setattr(bench, "find_spec", lambda name: name != "minigrid")
    with pytest.raises(Unsupported, match="pip install minigrid"):
        CliRunner().invoke(bench.app, arguments, catch_exceptions=False)
