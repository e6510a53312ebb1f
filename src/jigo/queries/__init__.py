"""All that can be asked of a fit, as functions of a `Fit`. A query is imported when it is first used."""
