// The zeros are set apart, so that both parts are vectorised.
data { int N, K; matrix[N, K] X; array[N] int papers; }
transformed data {
  int M = 0;
  for (n in 1:N) M += papers[n] == 0;
  array[N] int by_count = sort_indices_asc(papers);
  matrix[M, K] X0 = X[by_count[1:M]];
  matrix[N - M, K] X1 = X[by_count[M + 1:N]];
  array[N - M] int some = papers[by_count[M + 1:N]];
  array[N - M] int never = rep_array(0, N - M);
}
parameters { real a, a_zero; vector[K] b, b_zero; }
model {
  vector[M] logit_zero = a_zero + X0 * b_zero;
  a ~ normal(0, 5);
  a_zero ~ normal(0, 5);
  b ~ std_normal();
  b_zero ~ std_normal();
  never ~ bernoulli_logit_glm(X1, a_zero, b_zero);
  some ~ poisson_log_glm(X1, a, b);
  target += sum(log(exp(logit_zero) + exp(-exp(a + X0 * b))) - log1p_exp(logit_zero));
}
