# How sim_arm_node drives a Panda or an FR3, in SI units. docs/simulator.md describes the model.

# The gains of franka_ros2's joint_trajectory_controller, which commands torques. It has no integral term.
stiffness: [600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0]
damping: [30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0]

# What the joints' own torque loops leave of their rotors' inertia. An assumption, not a measurement: about a
# tenth of the FR3's reflected inertias. With none, the 1 kHz loop is unstable where two axes line up.
rotor_inertia: [0.06, 0.06, 0.046, 0.046, 0.02, 0.02, 0.02]

# The hand's widest opening, and franka_gripper's defaults.
gripper: {max_width: 0.08, speed: 0.1, epsilon: 0.005}
