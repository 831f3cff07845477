"""`canonicalizer_node`: depth cameras to obstacles, and to the frame of a workcell."""
