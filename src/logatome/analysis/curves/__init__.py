"""Psychometric curves along ladders, and what is read off them: thresholds, gaps and ratings."""
