"""The networks' inputs. Shipped weights depend on them, so a change here is a new architecture."""
