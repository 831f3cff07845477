"""Process paths: a tool that follows poses, smoothly and if need be at a set speed."""
