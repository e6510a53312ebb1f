"""The rung of the ladder that samples a Gaussian block: its kernels, and its chains."""
