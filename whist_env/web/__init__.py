"""The table in a browser: a FastAPI server on loopback, and the page that it serves."""
