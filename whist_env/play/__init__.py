"""A person's game against agents, with hints and reviews. The browser and the terminal both show it."""
