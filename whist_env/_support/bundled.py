# FORWARDING STUB
from whist_env._support.files import CHECKPOINTS as CHECKPOINTS
from whist_env._support.files import CONFIGS as CONFIGS
