"""Players. `loading.load_agent` finds them by name."""
