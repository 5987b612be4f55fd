# FORWARDING STUB
from whist_env.table.room import Room as Room
