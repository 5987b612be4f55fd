# FORWARDING STUB
from whist_env.engine.tables import positions as positions
from whist_env.engine.tables import replay as replay
from whist_env.engine.tables import target_for as target_for
