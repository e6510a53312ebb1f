"""`jg.metropolis` and `jg.gibbs`: chains on a user's own functions, with a model's checks and budget."""
