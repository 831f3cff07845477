# How sim_arm_node drives a Panda or an FR3, in SI units. docs/simulator.md describes the model.
# Its controller has the gains of controller.yaml. The executor is not told of the figures here.

# What the joints' own torque loops leave of their rotors' inertia. An assumption, not a measurement: about a
# tenth of the FR3's reflected inertias. With none, the 1 kHz loop is unstable where two axes line up.
rotor_inertia: [0.06, 0.06, 0.046, 0.046, 0.02, 0.02, 0.02]

# Dry [N m] and viscous [N m s/rad] friction. Assumptions too: a third of MuJoCo Menagerie's FR3, or less.
friction: [0.38, 0.38, 0.38, 0.38, 0.2, 0.12, 0.04]
viscosity: [0.07, 0.07, 0.07, 0.07, 0.07, 0.07, 0.07]

# The hand's widest opening, and franka_gripper's defaults.
gripper: {speed: 0.1, epsilon: 0.005}
