"""`jg.forecast` and `jg.impact`: structural time series models, built from a table of series."""
