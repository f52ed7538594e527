"""Who hears what: listening plans and talker folds."""
