// Raters drawn from a population. A rater knows an item's class with probability
// skill, and otherwise answers as the population guesses; each confusion row is
// drawn about that. With no skills (S = 0) this is the hierarchical model.
functions {
  #include ratings.stanfunctions
}
data {
  #include ratings_data.stanblock
  vector<lower=0>[G * K] prevalence_prior;
  int<lower=0, upper=J> S; // skills
  vector<lower=0>[K * L] guess_prior;
  vector<lower=0>[2] strength_prior; // gamma shape and rate
  vector<lower=0>[2] skill_prior; // gamma shapes of the two skill weights
  // For each confusion entry: its rater, its entry of guess, and if it is right.
  array[J * K * L] int<lower=1, upper=J> rater;
  array[J * K * L] int<lower=1, upper=K * L> guessed;
  vector<lower=0, upper=1>[J * K * L] right;
}
parameters {
  matrix[G, K - 1] prevalence_odds;
  matrix[J * K, L - 1] confusion_odds;
  matrix[K, L - 1] guess_odds;
  vector<lower=0, upper=1>[S] skill;
  vector<lower=0>[S > 0 ? 2 : 0] skill_weight;
  real<lower=0> strength;
}
model {
  vector[J * K * L] log_confusion = log_simplexes(confusion_odds);
  vector[K * L] log_guess = log_simplexes(guess_odds);
  vector[K * L] guess = exp(log_guess);
  vector[J * K * L] expected = guess[guessed];
  if (S > 0) {
    expected += skill[rater] .* (right - expected);
    skill ~ beta(1 + skill_weight[1], 1 + skill_weight[2]);
    skill_weight ~ gamma(skill_prior, 1);
  }
  strength ~ gamma(strength_prior[1], strength_prior[2]);
  target += dot_product(guess_prior, log_guess);

  // Each row is Dirichlet, and every row's weights sum to 1 + strength.
  vector[J * K * L] alpha = 1.0 / L + strength * expected;
  target += dot_product(alpha, log_confusion) - sum(lgamma(alpha))
            + J * K * lgamma(1 + strength);

  vector[rows(uses)] log_p;
  log_p[ : G * K] = log_simplexes(prevalence_odds);
  log_p[G * K + 1 : ] = log_confusion;
  target += dot_product(prevalence_prior, log_p[ : G * K]);
  target += log_likelihood(log_p, uses, entry, w, v, u, count);
}
