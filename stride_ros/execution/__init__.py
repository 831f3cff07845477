"""Run trajectories and grasps, monitor them, and stop them safely, with no ROS, thread or clock."""
