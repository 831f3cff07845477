"""The manual's install commands, over the libraries that Ubuntu and its ROS packages bring."""

import json
import os

import pytest
from ros_harness import Client, Code
from ros_nodes import started
from ros_problems import ACROSS
from stride_interfaces.action import PlanTrajectory
from ubuntu_stand_in import DOWNLOADS, ROOT, SITE, Ubuntu, documented_commands

from stride_ros import Trajectory

pytestmark = pytest.mark.skipif(not (DOWNLOADS / "stamp").exists(), reason="`make ubuntu` has not been run")

NEW_TERMINAL = "source /opt/ros/jazzy/setup.bash; source install/setup.bash; "
ACTIVATE = "source ~/.venvs/stride/bin/activate; "
SHELF = "examples/shelf/scene.yaml examples/shelf/request.yaml"


@pytest.fixture(scope="module")
def ubuntu(tmp_path_factory):
    machine = Ubuntu(tmp_path_factory.mktemp("home"))
    machine.run(documented_commands())
    return machine


def bundled_files(package):
    files = (path for folder in (package / "data").iterdir() for path in folder.rglob("*"))
    return {path.relative_to(package) for path in files if path.is_file() and path.suffix != ".pyc"}


def names_in(folder):
    return {path.name for path in folder.iterdir() if path.is_file()}


def test_the_stand_in_for_ross_pinocchio_cannot_be_used(ubuntu):
    with pytest.raises(AssertionError, match="NumPy 1"):
        ubuntu.run(NEW_TERMINAL + ACTIVATE + "python -c 'import pinocchio'")


def test_every_bundled_file_is_installed(ubuntu):
    assert bundled_files(ubuntu.checkout / "install" / SITE / "stride_ros") == bundled_files(
        ROOT / "stride_ros"
    )
    for name in "launch/franka.launch.py", "config/executor.yaml", "urdf/hulls/fr3/hand.stl":
        assert (ubuntu.checkout / "install/share/stride_ros" / name).is_file()


def test_the_command_plans_and_plots_in_a_new_terminal(ubuntu):
    _, errors = ubuntu.run(NEW_TERMINAL + f"stride plan {SHELF} --out ~/motion.json --plot ~/plan.png")
    assert "Warning" not in errors and "NumPy" not in errors
    assert Trajectory.load(ubuntu.home / "motion.json").duration > 0.5
    assert (ubuntu.home / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_a_users_script_loads_nothing_of_ross_pinocchio(ubuntu):
    script = "import rclpy, stride_ros, pinocchio, coal; print(open('/proc/self/maps').read())"
    loaded, _ = ubuntu.run(NEW_TERMINAL + ACTIVATE + f'cd; python -c "{script}"')
    ours = [line for line in loaded.splitlines() if any(n in line for n in ("pinocchio_", "coal", "eigenpy"))]
    assert ours and all(f"{ubuntu.home}/.venvs/" in line for line in ours)


def test_the_installed_planner_node_serves_a_goal(ubuntu):
    dump = "python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'"
    discovery = {name: value for name, value in os.environ.items() if name.startswith("ROS_")}
    environment = json.loads(ubuntu.run(NEW_TERMINAL + dump)[0]) | discovery
    executable = ubuntu.checkout / "install/lib/stride_ros/planner_node"
    with Client() as client:
        node = started({"robot": "panda"}, executable, client.namespace, env=environment)
        client.processes["planner_node"] = client.enter_context(node)
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        assert client.plan(**ACROSS).code == Code.SUCCESS


def test_a_symlink_install_plans(ubuntu):
    build = "python -m colcon build --symlink-install --build-base ~/b --install-base ~/i --base-paths ."
    plan = f"source ~/i/setup.bash; stride plan {SHELF} --robot panda --out ~/linked.json"
    ubuntu.run(f"source /opt/ros/jazzy/setup.bash; {ACTIVATE} {build}; {plan}")
    assert Trajectory.load(ubuntu.home / "linked.json").duration > 0.5
    assert (ubuntu.home / "i/stride_ros/share/stride_ros/launch/franka.launch.py").is_file()


def test_a_wheel_built_from_a_git_url_is_complete_and_plans_outside_the_checkout(ubuntu):
    commit = "git -c user.name=test -c user.email=test@localhost commit --quiet --message all"
    repository = f"git init --quiet; git add . ':!build' ':!install' ':!log'; {commit}"
    # pip builds with a setuptools of its own, whatever the environment has.
    wheel = "PIP_CONSTRAINT= pip wheel --no-deps --wheel-dir ~/wheel git+file://$PWD"
    ubuntu.run(f"{ACTIVATE} {repository}; {wheel}; pip install --prefix ~/prefix ~/wheel/*.whl")
    prefix = ubuntu.home / "prefix"
    assert bundled_files(prefix / SITE / "stride_ros") == bundled_files(ROOT / "stride_ros")
    assert names_in(prefix / "share/stride_ros/launch") == names_in(ROOT / "launch")
    assert names_in(prefix / "bin") == names_in(ubuntu.checkout / "install/lib/stride_ros")
    plan = f"PYTHONPATH={prefix / SITE} {prefix}/bin/stride plan {SHELF} --out ~/wheel.json"
    ubuntu.run(f"{ACTIVATE} cd {prefix}/share/stride_ros; {plan}")
    assert Trajectory.load(ubuntu.home / "wheel.json").duration > 0.5


def test_pip_accepts_none_of_apts_packages_in_an_environment_that_sees_them(ubuntu):
    """Each of the stand-ins breaks Stride or one of its libraries."""
    venv = "python3 -m venv --system-site-packages --without-pip ~/open"
    pip = "pip --python ~/open/bin/python install --dry-run --quiet --report - -r requirements/planning.txt"
    report = json.loads(ubuntu.run(f"{venv}; {ACTIVATE} {pip}")[0])
    replaced = {item["metadata"]["name"].lower() for item in report["install"]}
    assert {path.name.split("-")[0] for path in DOWNLOADS.glob("apt/*.dist-info")} <= replaced
