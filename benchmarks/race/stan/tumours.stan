// With z = k (log t - a - x b), a row adds -exp(z), and a death adds log k + z too.
data { int N, K; matrix[N, K] X; vector[N] years, lost_at; }
transformed data {
  vector[N] log_years = log(years), died;
  for (n in 1:N) died[n] = years[n] < lost_at[n];
  real deaths = sum(died);
}
parameters { real a; vector[K] b; real<lower=0> k; }
model {
  vector[N] z = k * (log_years - a - X * b);
  a ~ normal(0, 5);
  b ~ std_normal();
  k ~ lognormal(0, 1);
  target += deaths * log(k) + dot_product(died, z) - sum(exp(z));
}
