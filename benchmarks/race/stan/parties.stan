data { int N, K, n_party; matrix[N, K] X; array[N] int party; }
parameters { vector[n_party] a; matrix[K, n_party] b; }
model {
  a ~ normal(0, 2.5);
  to_vector(b) ~ std_normal();
  party ~ categorical_logit_glm(X, a, b);
}
