# FORWARDING STUB
from whist_env.engine.game import is_legal as is_legal
from whist_env.engine.game import step as step
