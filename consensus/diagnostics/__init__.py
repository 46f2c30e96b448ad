"""Whether to trust a fit: the sampler's checks, its modes, and the model's own checks."""
