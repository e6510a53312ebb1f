// Centred, since each team plays many games. Every team plays both at home and away, so the indices agree.
data { int N, n_home; array[N] int home, away, won; }
parameters { real advantage; real<lower=0> sd; vector[n_home] skill; }
model {
  advantage ~ std_normal();
  sd ~ std_normal();
  skill ~ normal(0, sd);
  won ~ bernoulli_logit(advantage + skill[home] - skill[away]);
}
