// b is integrated out and drawn afterwards. Sampled non-centred, it gives hundreds of divergences. X is centred.
data { int N, K; matrix[N, K] X; vector[N] log_salary; }
transformed data {
  matrix[K, K] XX = X' * X;
  vector[K] Xy = X' * log_salary;
  real average = mean(log_salary), squares = dot_self(log_salary - average);
}
parameters { real a; vector<lower=0>[K] local; real<lower=0> tau, sigma; }
model {
  matrix[K, K] L = cholesky_decompose(add_diag(XX, square(sigma / tau) * inv_square(local)));
  a ~ normal(0, 5);
  local ~ cauchy(0, 1);
  tau ~ cauchy(0, 0.1);
  sigma ~ std_normal();
  target += (K - N) * log(sigma) - K * log(tau) - sum(log(local)) - sum(log(diagonal(L)));
  target += (dot_self(mdivide_left_tri_low(L, Xy)) - squares - N * square(a - average)) / (2 * square(sigma));
}
generated quantities {
  vector[K] b;
  {
    matrix[K, K] C = inverse_spd(add_diag(XX, square(sigma / tau) * inv_square(local)));
    b = multi_normal_rng(C * Xy, square(sigma) * C);
  }
}
