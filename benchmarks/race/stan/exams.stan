// Non-centred, with the Cholesky factor written out. In two dimensions LKJ(2) is 1 - rho^2.
data { int N, n_school; array[N] int school; vector[N] reading, score; }
parameters {
  vector[2] mu;
  vector<lower=0>[2] sd;
  real<lower=-1, upper=1> rho;
  real<lower=0> sigma;
  vector[n_school] z1, z2;
}
transformed parameters {
  matrix[n_school, 2] u = append_col(mu[1] + sd[1] * z1, mu[2] + sd[2] * (rho * z1 + sqrt(1 - square(rho)) * z2));
}
model {
  mu ~ std_normal();
  sd ~ std_normal();
  target += log1m(square(rho));
  sigma ~ std_normal();
  z1 ~ std_normal();
  z2 ~ std_normal();
  score ~ normal(col(u, 1)[school] + col(u, 2)[school] .* reading, sigma);
}
