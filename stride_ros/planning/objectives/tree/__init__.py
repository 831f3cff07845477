"""Tree-guided diffusion (TDP): the search for motions that an objective scores highly."""
