"""`sim_arm_node`: the simulator behind the real driver's actions and topics."""
