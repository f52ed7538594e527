"""The listening test: its tables, its rules and its pages."""
