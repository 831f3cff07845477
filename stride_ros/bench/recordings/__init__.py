"""Plans with a prior that was tuned on recordings of two routes, shown by a simulated hand."""
