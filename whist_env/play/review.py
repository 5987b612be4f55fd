# FORWARDING STUB
from whist_env.table.review import Review as Review
