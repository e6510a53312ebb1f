"""Independence Metropolis-Hastings (Tierney, 1994), for a density that is close to Normal."""
