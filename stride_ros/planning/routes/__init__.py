"""Planning along the routes that a user has shown."""
