"""Pure functions from trials to figures."""
