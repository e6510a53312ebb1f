"""The marginal distribution of any formula of a posterior: exact, by quadrature or from draws.

Start at `marginals.py`, which answers a quantity's questions. `routes.py` lists the ways to a distribution that need
no draws, and most other files hold one of them. `moments.py` gives a mean or a variance where there is no such route.
"""
