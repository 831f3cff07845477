"""`stride bench reactive`: the Replanner on the simulated arm, beside stopping to replan."""
