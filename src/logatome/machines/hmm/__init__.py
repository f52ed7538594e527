"""The hidden Markov model recogniser."""
