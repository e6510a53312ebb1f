data { int N; array[N] int y; }
parameters { real<lower=0> sd; real first; vector[N - 1] z; }
transformed parameters { vector[N] level = cumulative_sum(append_row(first, sd * z)); }
model { sd ~ normal(0, 0.5); first ~ normal(1, 1); z ~ std_normal(); y ~ poisson_log(level); }
