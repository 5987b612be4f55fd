# FORWARDING STUB
from whist_env.engine.observation import may_hold as may_hold
from whist_env.engine.observation import pack as pack
from whist_env.engine.observation import unseen as unseen
