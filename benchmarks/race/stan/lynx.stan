data { int N; array[N] int y; }
parameters { vector<lower=-1, upper=1>[2] r; real mu; real<lower=0> sd; real<lower=0> phi; vector[N] level; }
model {
  vector[N] x = level - mu;
  mu ~ normal(6, 2); sd ~ std_normal(); phi ~ gamma(2, 0.1);
  target += normal_lpdf(x[1] | 0, sd / sqrt((1 - r[1] * r[1]) * (1 - r[2] * r[2])));
  target += normal_lpdf(x[2] | r[1] * x[1], sd / sqrt(1 - r[2] * r[2]));
  target += normal_lpdf(x[3:N] | r[1] * (1 - r[2]) * x[2:N - 1] + r[2] * x[1:N - 2], sd);
  y ~ neg_binomial_2_log(level, phi);
}
