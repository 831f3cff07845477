"""Reading and writing files, and the fields of messages held as dicts."""
