"""Reports. A result lays itself out once, as blocks, which are then rendered as HTML or in the terminal."""
