"""`stride` with all its commands, from which the command reference is written."""

from stride_ros.cli.commands import COMMANDS, application

app = application(COMMANDS)
