"""Word lists and corpora that a study can start from."""
