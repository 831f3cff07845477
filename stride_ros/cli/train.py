"""`stride train`: make expert paths, and train a prior on them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.robot.robot import Robot


def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the prior, as .safetensors.")],
    robot: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|URDF", help="The arm; panda by default. Repeat it for arms of one build."),
    ] = None,
    examples: Annotated[int, typer.Option(min=100, help="How many expert paths to learn from.")] = 650_000,
    steps: Annotated[int, typer.Option(min=10, help="How many batches to train on.")] = 40_000,
    work: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keeps the paths and checkpoints; FILE.work by default."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=0, help="Processes that make paths; 0 is one for each core.")] = 0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a general prior on generated scenes. After a kill, the same command goes on where it was."""
    if not find_spec("torch"):
        raise Unsupported("training needs torch: pip install torch")
    from rich.progress import Progress

    from stride_ros.diffusion.prior import same_chain
    from stride_ros.training.dataset import expert_dataset
    from stride_ros.training.fitting import fit_prior

    robots = [Robot.load(name) for name in robot or ["panda"]]
    for other in robots[1:]:
        if not same_chain(robots[0].origins, other.origins):
            raise InvalidInput(
                f"{robots[0].name} and {other.name} differ in their joints; train one prior for each"
            )
    if out.is_dir() or not out.parent.is_dir():
        raise InvalidInput(f"{out}: cannot be written: it must be a file in a folder that exists")
    folder = work or out.with_name(f"{out.name}.work")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"{folder}: cannot be made: {error.strerror}") from None
    with Progress() as progress:
        making = progress.add_task("expert paths", total=examples)
        data = expert_dataset(
            robots, examples, folder, seed, jobs or -1, lambda n: progress.advance(making, n)
        )
        fitting = progress.add_task("training", total=steps)
        prior = fit_prior(
            robots,
            data,
            steps,
            folder / f"checkpoint-{seed}-{examples}-{steps}.safetensors",
            seed,
            lambda step, loss: progress.update(
                fitting, completed=step, description=f"training, loss {loss:.3f}"
            ),
        )
    prior.save(out)
    print(f"prior  {out}\nwork   {folder} (can be deleted)")
