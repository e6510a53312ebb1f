"""What holds in large samples: the maximum-likelihood fit, BIC, and how Normal the posterior is."""
