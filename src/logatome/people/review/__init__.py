"""The page on which a person judges doubtful recordings."""
