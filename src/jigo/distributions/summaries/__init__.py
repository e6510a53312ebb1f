"""Summaries that any distribution of one number gives: expectations, regions of highest density, decisions."""
