"""The table in a terminal. It reads whole lines, so it works over any SSH link and through a pipe."""
