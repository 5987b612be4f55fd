# FORWARDING STUB
from whist_env.table.words import read_trumps as read_trumps
