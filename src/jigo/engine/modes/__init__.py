"""Where a posterior's mass lies: the search for modes, their weights, and sampling across them."""
