// Numeric ratings: rating = item's truth + rater's bias + rater's noise.
//
// Truths, biases and log noises each come from a normal population. The truths
// are integrated out, which leaves two parameters a rater and none an item.
// Ratings arrive as gaps from an anchor (the item's gold value, or else a guess
// at its truth), in units of a rough estimate of the noise.
data {
  int<lower=1> J; // raters
  vector<lower=1>[J] ratings;
  vector[J] mean_gap;
  vector<lower=0>[J] squares; // of a rater's gaps about their mean

  int<lower=1> I; // items, of which the first U have no gold value
  int<lower=0, upper=I> U;
  vector[I] anchor;

  // Two sparse U x J matrices with the same E entries.
  int<lower=0> E;
  vector<lower=1>[E] count;
  vector[E] total_gap;
  array[E] int<lower=1, upper=J> rater;
  array[U + 1] int<lower=1, upper=E + 1> first;

  real<lower=0> scale; // of all the ratings
  real<lower=0> shift_sd; // 0 holds the mean bias at zero
  real gold_gap; // how far the ratings of gold items lie above their values
}
transformed data {
  // The share of the shift's prior variance that gold values roughly leave.
  real left = inv(1 + (I - U) * square(shift_sd));
}
parameters {
  // Ratings show only level, the mean truth plus the mean bias. Gold values or
  // the prior must split it.
  real<offset=gold_gap, multiplier=scale> level;
  real<offset=left * (I - U) * shift_sd * gold_gap, multiplier=sqrt(left)>
    standard_shift;
  real<offset=log(scale)> log_truth_sd;

  real<lower=0> bias_sd;
  real log_typical_noise;
  real<lower=0> log_noise_sd;
  // Centred for busy raters and non-centred for the rest: neither has a funnel.
  vector<multiplier=inv_sqrt(inv_square(bias_sd) + ratings)>[J] lean;
  vector<offset=log_typical_noise / (1 + square(log_noise_sd) * ratings),
         multiplier=inv_sqrt(inv_square(log_noise_sd) + ratings)>[J] log_noise;
}
transformed parameters {
  real shift = shift_sd * standard_shift;
  real truth_mean = level - shift;
  real truth_sd = exp(log_truth_sd);
  vector[J] bias = shift + lean - mean(lean);
  // Without a floor, two raters who always agree have an unbounded likelihood.
  vector[J] noise = 0.01 + exp(log_noise);
}
model {
  level ~ normal(gold_gap, 3 * scale);
  standard_shift ~ std_normal();
  log_truth_sd ~ normal(log(scale), 1);
  bias_sd ~ lognormal(0, 1.5);
  log_typical_noise ~ std_normal();
  log_noise_sd ~ lognormal(log(0.4), 0.5);
  log_noise ~ normal(log_typical_noise, log_noise_sd);
  // About their mean, the biases have J - 1 dimensions. The spare one affects
  // nothing, so it gets whichever width is easiest to sample.
  target += normal_lupdf(bias | shift, bias_sd) + log(bias_sd);
  target += normal_lupdf(sum(lean) | 0,
                         sqrt(sum(inv(inv_square(bias_sd) + ratings))));

  // The density if every truth were at its anchor ...
  vector[J] weight = inv_square(noise);
  anchor ~ normal(truth_mean, truth_sd);
  target += -dot_product(ratings, log(noise))
            - dot_product(weight, squares + ratings .* square(mean_gap - bias))
              / 2;

  // ... times a Gaussian integral for each truth that is not known.
  if (U > 0) {
    vector[U] precision = inv_square(truth_sd)
      + csr_matrix_times_vector(U, J, count, rater, first, weight);
    vector[U] pull = (truth_mean - anchor[ : U]) * inv_square(truth_sd)
      + csr_matrix_times_vector(U, J, total_gap, rater, first, weight)
      - csr_matrix_times_vector(U, J, count, rater, first, weight .* bias);
    target += (dot_product(pull, pull ./ precision) - sum(log(precision))) / 2;
  }
}
