"""StRiDE's table on the Panda Spheres scene. Only its comparison models need torch."""
