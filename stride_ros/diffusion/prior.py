class Prior: pass
def find_prior(name, robot): return None
