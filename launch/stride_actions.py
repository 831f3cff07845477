"""The only code that touches launch: it turns `stride_processes` into actions."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# Ctrl-C becomes SIGTERM after this, and later SIGKILL. Braking must be over by then. [s]
_TIME_TO_BRAKE = "10"


def describe(arguments, arrange):
    """A launch description with these `arguments`, which starts the group that `arrange` makes of them."""

    def start(context):
        group = arrange({name: context.launch_configurations[name] for name in arguments})
        return [_node(process, group) for process in group.processes]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)
        for name, (default, description, choices) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _node(process, group):
    # Unless told that a value is a string, launch_ros reads it as YAML.
    values = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in process.parameters.items()
    }
    return Node(
        package=process.package,
        executable=process.executable,
        namespace=group.namespace,
        arguments=process.arguments,
        parameters=[source for source in (process.file, values) if source],
        remappings=list(group.remappings.items()),
        additional_env=group.environment,
        output="screen",
        sigterm_timeout=_TIME_TO_BRAKE,
        on_exit=Shutdown(reason=f"{process.executable} has ended") if process.essential else None,
    )
