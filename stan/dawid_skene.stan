// Dawid-Skene: each rater has a simplex of ratings for each class.
functions {
  #include ratings.stanfunctions
}
data {
  #include ratings_data.stanblock
  vector<lower=0>[G * K] prevalence_prior;
  vector<lower=0>[J * K * L] confusion_prior;
  matrix[J * K, L - 1] knee; // any values give the same posterior
}
transformed data {
  // A Dirichlet prior acts as so many more uses of each probability.
  vector[rows(uses)] weight = uses
                              + append_row(prevalence_prior, confusion_prior);
  matrix[J * K, L - 1] ones = rep_matrix(1, J * K, L - 1);
}
parameters {
  matrix[G, K - 1] prevalence_odds;
  matrix[J * K, L - 1] confusion_raw;
}
model {
  // The log odds of rare ratings have a long lower tail. Here it is made by a
  // stretch below the knee, which leaves the sampler a nearly normal shape.
  matrix[J * K, L - 1] stretch = exp(knee - confusion_raw);
  target += sum(log(stretch + ones)); // the Jacobian; log1p is not vectorised

  vector[rows(uses)] log_p;
  log_p[ : G * K] = log_simplexes(prevalence_odds);
  log_p[G * K + 1 : ] = log_simplexes(confusion_raw - stretch);
  target += log_likelihood(log_p, weight, entry, w, v, u, count);
}
