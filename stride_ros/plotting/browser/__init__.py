"""The drawing list in a browser, through viser."""
