"""The trial table, and readers of other tools' results."""
