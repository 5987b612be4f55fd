# FORWARDING STUB
from whist_env.networks.modules import grow as grow
