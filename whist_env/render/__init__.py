"""Pictures of a table, as text and as pixels."""
