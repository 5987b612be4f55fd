# FORWARDING STUB
from whist_env.envs.learner import DEFAULT_AGENT as DEFAULT_AGENT
from whist_env.envs.learner import Pool as Pool
