# planner_node's parameters, at their defaults. docs/reference/parameters.md describes them.
# Edit a copy, keep the key /**, and pass it to franka.launch.py as planner_params:=FILE.
# The launch arguments set robot, mounting_plane, follow_namespace and joint_state_topics,
# and scene_file, prior, task_file and use_cloud if they are given a scene, a prior, a task or cameras.
/**:
  ros__parameters:
    # general, panda_spheres, none, or the path of a trained prior
    prior: general
    # Whether to search when the prior's samples fail
    fallback: true
    # The gap to keep from obstacles and the arm itself [m]. The executor's must not be larger.
    clearance: 0.005
    # How old a joint's position may be and count as current [s]
    max_state_age: 0.5
    # With cameras, how old each one's last usable cloud may be [s]. The executor brakes at the same age.
    max_cloud_age: 1.0
    # How long a result is kept for its client to ask for it [whole seconds]
    result_lifetime: 2
    # The name of the MoveGroup action
    move_action: move_action
    # Where to save failed requests for `stride plan`; empty means nowhere
    failure_folder: ""
    # Where save_recording puts motions for `stride train --recordings`; empty means nowhere
    recording_folder: ""
    # With a task: own (the model beside its file), none (search alone), or the path of a trained model
    task_model: own
