"""Words, talkers and recordings."""
