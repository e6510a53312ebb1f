"""The marginal distribution of any formula of a posterior: exact, by quadrature or from draws."""
