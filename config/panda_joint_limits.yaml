# The Franka Emika Panda's hardware limits, in SI units. Position, velocity and torque are in the URDF.
# docs/robots.md describes the keys.
flange:
  link: panda_link8
  max_speed: 2.0

joint_limits:
  panda_joint1:
    has_acceleration_limits: true
    max_acceleration: 15.0
    has_jerk_limits: true
    max_jerk: 7500.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint2:
    has_acceleration_limits: true
    max_acceleration: 7.5
    has_jerk_limits: true
    max_jerk: 3750.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint3:
    has_acceleration_limits: true
    max_acceleration: 10.0
    has_jerk_limits: true
    max_jerk: 5000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint4:
    has_acceleration_limits: true
    max_acceleration: 12.5
    has_jerk_limits: true
    max_jerk: 6250.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint5:
    has_acceleration_limits: true
    max_acceleration: 15.0
    has_jerk_limits: true
    max_jerk: 7500.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint6:
    has_acceleration_limits: true
    max_acceleration: 20.0
    has_jerk_limits: true
    max_jerk: 10000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
  panda_joint7:
    has_acceleration_limits: true
    max_acceleration: 20.0
    has_jerk_limits: true
    max_jerk: 10000.0
    has_effort_rate_limits: true
    max_effort_rate: 1000.0
