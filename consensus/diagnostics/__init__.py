"""Whether to trust a fit: checks of the sampler, its modes, and the model."""
