"""A posterior in one file, whose format docs/saving.md describes. Pickling goes through the same plain values."""
