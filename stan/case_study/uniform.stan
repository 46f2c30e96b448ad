// Model 1: nothing is assumed of the reviewers, so all K! labelings tie.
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
  y ~ answers(psi, fidelity, as_published);
}
generated quantities {
  array[N, R] int y_pred;
  for (n in 1:N) {
    y_pred[n] = review_rng(categorical_rng(psi[n]'), fidelity);
  }
}
