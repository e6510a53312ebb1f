data { int N; array[N] int degrees; vector[N] y; int M; vector[M] points; array[N] int point; }
transformed data {
  matrix[M, M] distance;
  for (i in 1:M) for (j in 1:M) distance[i, j] = sqrt(3) * abs(points[i] - points[j]);
}
parameters { real<lower=0> sd; real<lower=0> length; real<lower=0> k; vector[M] z; }
transformed parameters {
  vector[M] f = 3.5 + sd * (cholesky_decompose((1 + distance / length) .* exp(-distance / length)) * z);
}
model {
  sd ~ normal(0, 2); length ~ lognormal(3, 0.7); k ~ gamma(2, 0.2); z ~ std_normal();
  y ~ gamma(k, k * exp(-f[point]));
}
