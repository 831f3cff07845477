"""The only code that touches launch: it turns `stride_processes` into actions."""

from ament_index_python import PackageNotFoundError
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration, SubstitutionFailure
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

# Ctrl-C becomes SIGTERM after this, and later SIGKILL. Braking must be over by then. [s]
_TIME_TO_BRAKE = "10"
# launch leaves its nodes running when it crashes or is terminated. With this, Linux sends them SIGTERM.
_END_WITH_LAUNCH = "setpriv --pdeathsig TERM "


def describe(arguments, arrange):
    """A launch description with these `arguments`, which starts the group that `arrange` makes of them."""

    def start(context):
        group = arrange({name: context.launch_configurations[name] for name in arguments})
        return [_action(process, group, context) for process in group.processes]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)
        for name, (default, description, choices) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _action(process, group, context):
    # Node would look for its executable only after the nodes before it had been started.
    try:
        ExecutableInPackage(process.executable, process.package).perform(context)
    except (PackageNotFoundError, SubstitutionFailure):
        if process.essential:
            raise
        return LogInfo(msg=f"{process.executable} is not installed; starting without it.")
    # Unless told that a value is a string, launch_ros reads it as YAML.
    values = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in process.parameters.items()
    }
    return Node(
        package=process.package,
        executable=process.executable,
        exec_name=process.executable,
        prefix=[_END_WITH_LAUNCH, LaunchConfiguration("launch-prefix", default="")],
        namespace=group.namespace,
        arguments=process.arguments,
        parameters=[source for source in (process.file, values) if source],
        remappings=list(group.remappings.items()),
        additional_env=group.environment,
        output="screen",
        sigterm_timeout=_TIME_TO_BRAKE,
        on_exit=Shutdown(reason=f"{process.executable} has ended") if process.essential else None,
    )
