"""The way from a request to a certified trajectory."""
