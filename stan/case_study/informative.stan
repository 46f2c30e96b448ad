// Model 2: the prior expects reviewers to be right more often than not.
functions {
  #include consensus.stanfunctions
}
data {
  #include assessments.stanblock
}
parameters {
  // A simplex with no prior statement is uniform.
  row_stochastic_matrix[N, K] psi;  // a simplex of states, by assessment
  array[R, K] simplex[K] fidelity;  // of answers, by reviewer and state
}
model {
  for (k in 1:K) {
    fidelity[:, k] ~ dirichlet(favouring(K, k, 4));
  }
  y ~ answers(psi, fidelity, as_published);
}
generated quantities {
  array[N, R] int y_pred;
  for (n in 1:N) {
    y_pred[n] = review_rng(categorical_rng(psi[n]'), fidelity);
  }
}
