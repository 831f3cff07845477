"""The entry point. Commands import their heavy libraries only when they run."""

import atexit
import gc
import sys

import typer

from stride_ros.cli import bench, follow, plan, sequence, task, train, view
from stride_ros.cli.map import map_views
from stride_ros.cli.plan_many import plan_many
from stride_ros.errors import PlanningError

app = typer.Typer(
    help="Plan certified, nearly time-optimal motions for robot arms.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(plan.plan)
app.command()(plan_many)
app.command()(view.view)
app.command()(sequence.sequence)
app.command()(follow.follow)
app.command("map")(map_views)
app.command()(task.task)
app.command()(train.train)
app.add_typer(bench.app, name="bench")


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0, with 1 after a `PlanningError`, or with 2 after a mistake in the arguments."""
    if arguments is None:  # As a process: the collector would spend a quarter of a second on what is loaded.
        gc.freeze()
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="stride")
    except PlanningError as error:
        print(f"stride: {type(error).__name__}:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
