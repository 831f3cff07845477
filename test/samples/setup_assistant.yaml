moveit_setup_assistant_config:
  urdf:
    package: ""
    relative_path: config/arm.urdf
    xacro_args: ""
  srdf:
    relative_path: config/arm.srdf
  package_settings:
    generated_timestamp: 1700000000
