"""A module for each kind of plot: its panel for the report, and its function in `logatome.plot`."""
