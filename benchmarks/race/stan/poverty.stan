// With three answers, the likelihood is two logistic regressions and a term for the middle answers:
// P(middle) = logistic(eta - c1) logistic(c2 - eta) (1 - exp(c1 - c2)). That is faster than ordered_logistic_glm.
data { int N, K; matrix[N, K] X; array[N] int answer; }
transformed data {
  int low = 0, high = 0;
  for (n in 1:N) { low += answer[n] == 0; high += answer[n] == 2; }
  array[N] int by_answer = sort_indices_asc(answer);
  matrix[N - high, K] X1 = X[by_answer[1:N - high]];
  matrix[N - low, K] X2 = X[by_answer[low + 1:N]];
  array[N - high] int above1 = answer[by_answer[1:N - high]];
  array[N - low] int above2;
  for (n in 1:N - low) above2[n] = answer[by_answer[low + n]] - 1;
}
parameters { vector[K] b; ordered[2] cuts; }
model {
  b ~ std_normal();
  cuts ~ normal(0, 5);
  above1 ~ bernoulli_logit_glm(X1, -cuts[1], b);
  above2 ~ bernoulli_logit_glm(X2, -cuts[2], b);
  target += (N - low - high) * log1m_exp(cuts[1] - cuts[2]);
}
