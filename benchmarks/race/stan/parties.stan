// The chosen logits are summed once, in the data. That is faster than categorical_logit_glm.
data { int N, K, n_party; matrix[N, K] X; array[N] int party; }
transformed data {
  matrix[N, n_party] chosen = rep_matrix(0, N, n_party);
  for (n in 1:N) chosen[n, party[n]] = 1;
  vector[n_party] votes = chosen' * rep_vector(1, N);
  matrix[K, n_party] sums = X' * chosen;
}
parameters { vector[n_party] a; matrix[K, n_party] b; }
model {
  a ~ normal(0, 2.5);
  to_vector(b) ~ std_normal();
  target += dot_product(votes, a) + sum(sums .* b) - sum(log(exp(X * b) * exp(a)));
}
