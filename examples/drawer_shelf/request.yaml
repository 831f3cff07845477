# A moveit_msgs/MotionPlanRequest: lift a carton out of the drawer, and put it on the upper shelf.
start_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7,
           panda_finger_joint1]
    position: [-0.492, 0.206, -0.205, -2.289, 0.069, 2.490, 0.736, 0.025]
  attached_collision_objects:
    - link_name: panda_hand_tcp
      touch_links: [panda_leftfinger, panda_rightfinger]
      weight: 0.2
      object:
        id: carton
        primitives: [{type: box, dimensions: [0.08, 0.05, 0.06]}]
        primitive_poses: [{position: [0, 0, 0.015]}]

# The tool points into the shelf, with its fingers level.
goal_constraints:
  - position_constraints:
      - link_name: panda_hand_tcp
        constraint_region:
          primitives: [{type: sphere, dimensions: [0.001]}]
          primitive_poses: [{position: [0.44, 0.52, 0.56]}]
    orientation_constraints:
      - link_name: panda_hand_tcp
        orientation: [0.6409, 0.2988, 0.6409, -0.2988]  # x, y, z, w
        absolute_x_axis_tolerance: 0.01
        absolute_y_axis_tolerance: 0.01
        absolute_z_axis_tolerance: 0.01
