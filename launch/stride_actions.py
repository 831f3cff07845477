"""Turns the plain data of `stride_nodes` into launch actions."""

from ament_index_python import PackageNotFoundError
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration, SubstitutionFailure
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

# Ctrl-C becomes SIGTERM after this, and later SIGKILL. Braking must be over by then. [s]
_SIGTERM_TIMEOUT = "10"
# launch leaves its nodes running when it crashes or is terminated. With this, Linux sends them SIGTERM.
_END_WITH_LAUNCH = "setpriv --pdeathsig TERM "


def launch_description(arguments, make_group):
    """Declare `arguments`, and start the nodes that `make_group` returns for their values."""

    def start(context):
        group = make_group({name: context.launch_configurations[name] for name in arguments})
        return [_action(node, group, context) for node in group.processes]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)
        for name, (default, description, choices) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _action(node, group, context):
    # Node would look for its executable only after the nodes before it had been started.
    try:
        ExecutableInPackage(node.executable, node.package).perform(context)
    except (PackageNotFoundError, SubstitutionFailure):
        if node.required:
            raise
        return LogInfo(msg=f"{node.executable} is not installed; starting without it.")
    # Unless told that a value is a string, launch_ros reads it as YAML.
    values = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in node.parameters.items()
    }
    return Node(
        package=node.package,
        executable=node.executable,
        exec_name=node.executable,
        prefix=[_END_WITH_LAUNCH, LaunchConfiguration("launch-prefix", default="")],
        namespace=group.namespace,
        arguments=node.arguments,
        parameters=[source for source in (node.file, values) if source],
        remappings=list(group.remappings.items()),
        additional_env=group.environment,
        output="screen",
        sigterm_timeout=_SIGTERM_TIMEOUT,
        on_exit=Shutdown(reason=f"{node.executable} has ended") if node.required else None,
    )
