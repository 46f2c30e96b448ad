// Make up reviewers who are mostly right, then states, then their answers.
functions {
  #include consensus.stanfunctions
}
data {
  int<lower=2> K;  // states
  int<lower=1> R;  // reviewers
  int<lower=1> N;  // assessments
  simplex[K] prevalence;
}
generated quantities {
  array[R, K] simplex[K] fidelity;
  for (r in 1:R) {
    for (k in 1:K) {
      fidelity[r, k] = dirichlet_rng(favouring(K, k, 10));
    }
  }
  array[N] int z;
  array[N, R] int y;
  for (n in 1:N) {
    z[n] = categorical_rng(prevalence);
    y[n] = review_rng(z[n], fidelity);
  }
}
