"""An old path, kept only until its importers have changed."""
