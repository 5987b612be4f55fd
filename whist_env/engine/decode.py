# FORWARDING STUB
from whist_env.engine.observation import decode_states as decode_states
from whist_env.engine.observation import decode_views as decode_views
