"""MoveIt's messages as dicts, and every file reader and writer."""
