"""The entry point. Commands import their heavy libraries only when they run."""

import atexit
import gc
import sys

from stride_ros.cli.commands import COMMANDS, application
from stride_ros.errors import PlanningError


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0, with 1 after a `PlanningError`, or with 2 after a mistake in the arguments."""
    if arguments is None:  # As a process: the collector would spend a quarter of a second on what is loaded.
        gc.freeze()
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else arguments
    try:
        application(COMMANDS.keys() & words[:1] or COMMANDS)(words, prog_name="stride")
    except PlanningError as error:
        print(f"stride: {type(error).__name__}:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
