"""Recording talkers in a browser."""
