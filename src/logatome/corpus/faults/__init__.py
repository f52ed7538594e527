"""Finding the four faults of Cox 5.2: empty, wrong-word, truncated and level."""
