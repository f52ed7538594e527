"""The user's own machines: Python code in a file, a program, or an object in memory."""
