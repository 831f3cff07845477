"""Carrying a task's plan out, and recording demonstrations."""
