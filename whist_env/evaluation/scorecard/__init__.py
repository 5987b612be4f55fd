"""The standard scorecard: its deals, its measurements, and its HTML report."""
