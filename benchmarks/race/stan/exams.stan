// The intercepts are centred, and the slopes given them are not. In two dimensions LKJ(2) is 1 - rho^2.
data { int N, n_school; array[N] int school; vector[N] reading, score; }
parameters {
  vector[2] mu;
  vector<lower=0>[2] sd;
  real<lower=-1, upper=1> rho;
  real<lower=0> sigma;
  vector[n_school] a, z;
}
transformed parameters {
  vector[n_school] b = mu[2] + sd[2] * (rho / sd[1] * (a - mu[1]) + sqrt(1 - square(rho)) * z);
}
model {
  mu ~ std_normal();
  sd ~ std_normal();
  target += log1m(square(rho));
  sigma ~ std_normal();
  a ~ normal(mu[1], sd[1]);
  z ~ std_normal();
  score ~ normal(a[school] + b[school] .* reading, sigma);
}
generated quantities { matrix[n_school, 2] u = append_col(a, b); }
