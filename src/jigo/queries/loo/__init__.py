"""Leave-one-out cross-validation: how well a fit predicts rows, or groups, that it did not see."""
