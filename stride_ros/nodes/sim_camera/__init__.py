"""`sim_camera_node`: a simulated depth camera."""


def main() -> int:
    # Imported here, so that the settings can be read without the node's message packages.
    from stride_ros.nodes.running import run
    from stride_ros.nodes.sim_camera.node import SimCameraService

    return run("sim_camera_node", SimCameraService, "fastdds_clouds.xml")
