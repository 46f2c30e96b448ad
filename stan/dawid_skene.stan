// Dawid-Skene: each rater has a simplex of ratings for each class.
functions {
  #include ratings.stanfunctions
}
data {
  #include ratings_data.stanblock
  vector<lower=0>[G * K] prevalence_prior;
  vector<lower=0>[J * K * L] confusion_prior;
}
transformed data {
  // A Dirichlet prior acts as so many more uses of each probability.
  vector[rows(uses)] weight = uses
                              + append_row(prevalence_prior, confusion_prior);
}
parameters {
  matrix[G, K - 1] prevalence_odds;
  matrix[J * K, L - 1] confusion_odds;
}
model {
  vector[rows(uses)] log_p;
  log_p[ : G * K] = log_simplexes(prevalence_odds);
  log_p[G * K + 1 : ] = log_simplexes(confusion_odds);
  target += log_likelihood(log_p, weight, entry, w, v, u, count);
}
