// Dawid-Skene as it is usually written: a loop over ratings and classes.
data {
  int<lower=1> I, J, N;
  int<lower=2> K;
  array[N] int<lower=1, upper=I> item;
  array[N] int<lower=1, upper=J> rater;
  array[N] int<lower=1, upper=K> rating;
  vector<lower=0>[K] prevalence_prior;
  array[K] vector<lower=0>[K] confusion_prior;
}
parameters {
  simplex[K] prevalence;
  array[J, K] simplex[K] confusion;
}
model {
  prevalence ~ dirichlet(prevalence_prior);
  for (j in 1 : J) {
    for (k in 1 : K) {
      confusion[j, k] ~ dirichlet(confusion_prior[k]);
    }
  }
  array[I] vector[K] joint = rep_array(log(prevalence), I);
  for (n in 1 : N) {
    for (k in 1 : K) {
      joint[item[n], k] += log(confusion[rater[n], k, rating[n]]);
    }
  }
  for (i in 1 : I) {
    target += log_sum_exp(joint[i]);
  }
}
