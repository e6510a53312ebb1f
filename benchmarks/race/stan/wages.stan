data { int N, K; matrix[N, K] X; vector[N] log_wage; }
parameters { real a; vector[K] b; real<lower=0> df, sigma; }
model {
  a ~ normal(0, 5);
  b ~ std_normal();
  df ~ gamma(2, 0.1);
  sigma ~ std_normal();
  log_wage ~ student_t(df, a + X * b, sigma);
}
