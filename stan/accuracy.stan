// Raters who are right with some accuracy, and otherwise pick any other rating:
// one accuracy for each rater (one-coin), or for each rater and class.
functions {
  #include ratings.stanfunctions
}
data {
  #include ratings_data.stanblock
  vector<lower=0>[G * K] prevalence_prior;
  int<lower=1> A; // accuracies
  vector<lower=0>[2] accuracy_prior;
  // The accuracy behind each confusion entry; plus A if the rating is wrong.
  array[J * K * L] int<lower=1, upper=2 * A> outcome;
}
parameters {
  matrix[G, K - 1] prevalence_odds;
  vector[A] accuracy_odds;
}
model {
  vector[2 * A] log_outcome;
  log_outcome[ : A] = -log1p_exp(-accuracy_odds);
  log_outcome[A + 1 : ] = log_outcome[ : A] - accuracy_odds - log(L - 1);
  vector[rows(uses)] log_p;
  log_p[ : G * K] = log_simplexes(prevalence_odds);
  log_p[G * K + 1 : ] = log_outcome[outcome];

  target += dot_product(prevalence_prior, log_p[ : G * K]);
  target += accuracy_prior[1] * sum(log_outcome[ : A])
            + accuracy_prior[2] * sum(log_outcome[A + 1 : ]);
  target += log_likelihood(log_p, uses, entry, w, v, u, count);
}
