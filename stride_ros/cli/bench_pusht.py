"""`stride bench pusht`: GenPlan on continuous actions, beside its baselines."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from stride_ros.cli.options import JsonOption
from stride_ros.errors import Unsupported
from stride_ros.formats.files.atomic import made_folder, write_atomically


def pusht(
    path: Annotated[
        Path,
        typer.Argument(help="An .npz of state, action and episode_ends, or a folder's demonstrations.npz."),
    ],
    work: Annotated[Path, typer.Option(metavar="DIR", help="Keeps the skills.")] = Path("pusht.work"),
    episodes: Annotated[int, typer.Option(min=2, max=10_000, help="Trials of each method.")] = 200,
    steps: Annotated[int, typer.Option(min=1, help="Batches that each network is trained on.")] = 3000,
    block_frame: Annotated[
        bool, typer.Option("--block-frame/--goal-frame", help="What positions are counted from.")
    ] = True,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Chooses the weights and the samples.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn PushT from demonstrations, and play it in gym-pusht. Also writes DIR/report.json."""
    if not (find_spec("torch") and find_spec("gym_pusht")):
        raise Unsupported("this suite needs the pusht extra: pip install torch gym-pusht")
    from stride_ros.bench.pusht import demonstrations, suite

    report = suite.run(
        demonstrations.read_demonstrations(path),
        made_folder(work),
        "block" if block_frame else "goal",
        episodes,
        steps,
        seed,
        lambda text: print(text, file=sys.stderr),
    )
    text = json.dumps(report, indent=2)
    print(text if as_json else suite.table(report))
    write_atomically(work / "report.json", text.encode())
