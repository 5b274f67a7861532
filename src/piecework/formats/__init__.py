"""Files to recipes and back, one module a format."""
