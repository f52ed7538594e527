"""The web server, its store, and the listening, recording and review pages."""
