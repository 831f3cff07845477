"""Many queries or plans at once, for data sets, reachability maps and cell layout."""
