"""The Gaussian block: which unknowns form it, its sparse Jacobian, and the parts into which it may be cut."""
