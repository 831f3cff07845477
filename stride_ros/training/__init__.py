"""Generated scenes, expert paths and the training loop."""
