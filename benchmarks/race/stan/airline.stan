data { int N; vector[N] y; }
parameters {
  real<lower=0> sd_slope; real<lower=0> sd_level; real<lower=0> sd_season; real<lower=0> sigma;
  vector[N] turns; vector[N] level; vector[11] first; vector[N - 11] z;
}
model {
  vector[N] slope = cumulative_sum(append_row(0.05 * turns[1], sd_slope * turns[2:N]));
  vector[N] season;
  season[1:11] = first;
  for (t in 12:N) season[t] = sd_season * z[t - 11] - sum(season[t - 11:t - 1]);
  sd_slope ~ normal(0, 0.01); sd_level ~ normal(0, 0.1); sd_season ~ normal(0, 0.1); sigma ~ normal(0, 0.1);
  turns ~ std_normal(); first ~ normal(0, 0.3); z ~ std_normal();
  level[1] ~ normal(5, 1); level[2:N] ~ normal(level[1:N - 1] + slope[2:N], sd_level);
  y ~ normal(level + season, sigma);
}
