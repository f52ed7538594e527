"""Machine listeners: one protocol, and a module for each kind."""
