# FORWARDING STUB
from whist_env.envs.spaces import IDLE_CARD as IDLE_CARD
