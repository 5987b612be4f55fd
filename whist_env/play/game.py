# FORWARDING STUB
from whist_env.table.game import Setup as Setup
