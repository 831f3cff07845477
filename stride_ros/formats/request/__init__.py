"""Requests, goals and constraints, in messages and files."""
