data { int N; int n_firm; array[N] int firm; array[N] int t; vector[N] x; vector[N] y; }
transformed data { int T = max(t); array[N] int cell; for (n in 1:N) cell[n] = (t[n] - 1) * n_firm + firm[n]; }
parameters { real typical; real<lower=0> spread; real b; real<lower=0> sigma; vector[n_firm] z; matrix[n_firm, T] level; }
model {
  vector[n_firm] sd = exp(typical + spread * z);
  typical ~ normal(-2, 1); spread ~ normal(0, 0.5); b ~ std_normal(); sigma ~ gamma(2, 10); z ~ std_normal();
  level[:, 1] ~ normal(4, 2);
  for (k in 2:T) level[:, k] ~ normal(level[:, k - 1], sd);
  y ~ student_t(4, to_vector(level)[cell] + b * x, sigma);
}
