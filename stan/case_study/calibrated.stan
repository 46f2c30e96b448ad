// Model 3: Model 2, with some more assessments whose state is known.
functions {
  #include consensus.stanfunctions
}
data {
  #include assessments.stanblock
  int<lower=1> C;  // calibration assessments
  array[C, R] int<lower=1, upper=K> y_calibration;
  array[C] int<lower=1, upper=K> z_calibration;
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
  // A known state needs no summing out.
  for (c in 1:C) {
    for (r in 1:R) {
      y_calibration[c, r] ~ categorical(fidelity[r, z_calibration[c]]);
    }
  }
}
generated quantities {
  array[N, R] int y_pred;
  for (n in 1:N) {
    y_pred[n] = review_rng(categorical_rng(psi[n]'), fidelity);
  }
  array[C, R] int y_calibration_pred;
  for (c in 1:C) {
    y_calibration_pred[c] = review_rng(z_calibration[c], fidelity);
  }
}
