// Numeric ratings. All raters read one impression of an item, each in their own
// way, and its true value differs from that by an error which they share:
//
//   impression ~ normal(level[group], spread)
//   rating     ~ normal(lean[rater] + loading[rater] * impression, noise[rater])
//   gold       ~ normal(offset + favour[group] + slope * impression, shared)
//
// The impressions are integrated out, which leaves no parameter for an item.
// consensus/models/normal has the same density, and says what a row is.
data {
  int<lower=1> J; // raters
  vector<lower=1>[J] workload;
  vector[J] total;
  vector<lower=0>[J] squares;

  int<lower=1> G; // groups
  vector<lower=1>[G] members;

  int<lower=1> R; // rows
  vector[R] one;
  vector<lower=1>[R] count;
  array[R] int<lower=1, upper=G> group;
  vector<lower=0, upper=1>[R] is_gold;
  vector[R] gold;

  int<lower=1> N; // ratings, as a sparse R x J matrix
  vector[N] rating;
  array[N] int<lower=1, upper=J> rater;
  array[R + 1] int<lower=1, upper=N + 1> first;

  real<lower=0> rough_noise, jitter, noise_shape, tails;
  real<lower=0> loading_sd, level_sd, lean_sd_sd;
  real<lower=0> slope_sd, shared_share, shared_sd, favour_sd, offset_sd;
  real offset_mean;
}
transformed data {
  vector[N] ones = ones_vector(N);
  vector[J] lean_precision = workload / square(rough_noise);
  real golds = dot_product(is_gold, count);
  // The share of the offset's prior variance that gold values roughly leave.
  real left = inv(1 + golds * square(offset_sd));
}
parameters {
  // Stretching every impression changes only the priors, so the loadings' mean
  // is held apart, and the rest are as they would be if it were 1.
  real<multiplier=loading_sd / sqrt(J)> log_stretch;
  sum_to_zero_vector[J] tilt;
  vector<multiplier=0.1>[G] own_level;
  real<multiplier=0.1> own_log_spread;
  real<offset=1, multiplier=0.1> own_slope;

  real<offset=log(rough_noise)> log_lean_sd;
  // Centred for busy raters and non-centred for the rest: neither has a funnel.
  vector<multiplier=inv_sqrt(exp(-2 * log_lean_sd) + lean_precision)>[J] free_lean;
  real<offset=log(rough_noise), multiplier=0.1> log_typical_noise;
  vector<offset=log(rough_noise), multiplier=0.1>[J] log_noise;

  real<offset=-left * golds * offset_sd * offset_mean, multiplier=sqrt(left)>
    standard_offset;
  vector[G] favour;
  real<offset=log(rough_noise), multiplier=0.1> log_shared;
}
transformed parameters {
  real stretch = exp(log_stretch);
  vector[J] loading = stretch * (1 + 0.1 * tilt);
  vector[G] level = own_level / stretch;
  real spread = exp(own_log_spread) / stretch;
  real slope = own_slope * stretch;
  real lean_sd = exp(log_lean_sd);
  vector[J] lean = free_lean - mean(free_lean);
  real typical_noise = exp(log_typical_noise);
  vector[J] noise = exp(log_noise);
  real gold_offset = offset_mean + offset_sd * standard_offset;
  real shared = exp(log_shared);
}
model {
  target += (J - G + 1) * log_stretch; // the Jacobian
  loading ~ student_t(tails, 1, loading_sd);
  level ~ normal(0, level_sd);
  target += std_normal_lupdf(own_log_spread - log_stretch);

  log_lean_sd ~ normal(log(rough_noise), lean_sd_sd);
  // About their mean, the leans have J - 1 dimensions. The spare one affects
  // nothing, so it gets whichever width is easiest to sample.
  target += normal_lupdf(lean | 0, lean_sd) + log_lean_sd;
  target += normal_lupdf(sum(free_lean) | 0,
                         sqrt(sum(inv(inv_square(lean_sd) + lean_precision))));

  // The typical precision is exponential, and each variance is F about it.
  target += -2 * log_typical_noise - square(rough_noise / typical_noise);
  target += noise_shape * logistic_lupdf(2 * (log_noise - log_typical_noise) | 0, 1);

  slope ~ student_t(tails, 1, slope_sd);
  standard_offset ~ std_normal();
  favour ~ student_t(tails, 0, 1);
  log_shared ~ normal(log(shared_share * rough_noise), shared_sd);

  // The density if every impression were 0 ...
  vector[J] errors = squares - 2 * lean .* total
                     + workload .* (square(lean) + jitter * square(rough_noise));
  vector[R] gap = gold - is_gold .* one .* (gold_offset + favour_sd * favour[group]);
  target += -dot_product(workload, log_noise) - sum(errors ./ square(noise)) / 2;
  target += -dot_product(members, log(spread) + square(level / spread) / 2);
  target += -golds * log_shared - dot_self(gap) / square(shared) / 2;

  // ... times a Gaussian integral for each.
  vector[J] weight = loading ./ square(noise);
  vector[R] precision = inv_square(spread) + is_gold * square(slope / shared)
    + csr_matrix_times_vector(R, J, ones, rater, first, weight .* loading);
  vector[R] intercept = level[group] / square(spread)
    - csr_matrix_times_vector(R, J, ones, rater, first, weight .* lean);
  vector[R] pull = one .* intercept + gap * (slope / square(shared))
    + csr_matrix_times_vector(R, J, rating, rater, first, weight);
  target += (dot_product(pull, pull ./ precision)
             - dot_product(count, log(precision))) / 2;
}
