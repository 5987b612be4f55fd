# FORWARDING STUB
from whist_env.envs import register_environments as register_environments
