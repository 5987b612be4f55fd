"""Where an agent gains and loses against a reference: its edge, split exactly among its own decisions."""
