"""`whist play`: a person's game against agents, with hints and reviews, in a browser or a terminal."""
