"""The No-U-Turn sampler (Hoffman and Gelman, 2014): its trajectories, its warm-up and where it starts."""
