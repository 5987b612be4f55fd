# FORWARDING STUB
from whist_env.table.roster import Roster as Roster
