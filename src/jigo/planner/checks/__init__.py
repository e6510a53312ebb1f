"""What can be proved of a posterior before it is solved: that it is improper, or that it has only one mode."""
