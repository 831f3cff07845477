"""Pictures of a planned motion."""
