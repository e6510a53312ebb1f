data { int N, K; matrix[N, K] X; vector[N] log_salary; }
parameters { real a; vector[K] z; vector<lower=0>[K] local; real<lower=0> tau, sigma; }
transformed parameters { vector[K] b = tau * local .* z; }
model {
  a ~ normal(0, 5);
  z ~ std_normal();
  local ~ cauchy(0, 1);
  tau ~ cauchy(0, 0.1);
  sigma ~ std_normal();
  log_salary ~ normal_id_glm(X, a, b, sigma);
}
