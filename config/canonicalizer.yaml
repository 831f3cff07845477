# canonicalizer_node's parameters, at their defaults. docs/reference/parameters.md describes them.
# Edit a copy, keep the key /**, and pass it to franka.launch.py as camera_params:=FILE.
# The launch arguments set robot, cameras, prior and joint_state_topics.
/**:
  ros__parameters:
    # Cameras are placed by tf. Without it, give for each camera a link and the pose of its clouds' frame in that.
    # mounts: ["fr3_hand 0.05 0 0.04 0 0 0.7071 0.7071", tf]
    # How many clouds of each camera to use at most [Hz]
    max_rate: 10.0
    # The predicted frame's name on tf
    frame_name: workcell

    # Which of the space that no camera has seen is an obstacle: free, shadows or occupied
    unseen: shadows
    # How far behind a surface its shadow reaches [m]
    shadow_depth: 10.0
    # Points this near the arm or a held object lie on it [m]. It must cover noise, calibration and cables.
    padding: 0.02
    # The standard deviation of a range of 1 m [m]
    noise: 0.002
    # How far from its declared place the cameras may see a surface [m]. What stands out more is an obstacle.
    calibration_error: 0.002
    # How far the hand and its load reach past the last joint [m]
    overhang: 0.5
