default_velocity_scaling_factor: 0.1
joint_limits:
  waist:
    has_velocity_limits: true
    max_velocity: 1.5
    has_acceleration_limits: true
    max_acceleration: 4.0
    max_deceleration: -3.5
    max_jerk: 500
    max_effort_rate: 1000
    velocity_envelope: {min_position: -2.45, max_position: 2.45, gain: 12.0, offset: 0.3}
  elbow:
    has_position_limits: false
    max_acceleration: 5.0
    max_effort: 30
  slide:
    min_position: 0.01
    max_position: 0.19
    max_acceleration: 1.0
flange: {link: tool, max_speed: 1.7}
