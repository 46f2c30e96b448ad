"""The ways to fit a model: HMC in Stan, and Gibbs sampling and EM in numba."""
