"""Planning in time: from a moving state, and among moving obstacles."""
