# FORWARDING STUB
from whist_env.networks.names import HUB_PREFIX as PREFIX, fetch as fetch  # noqa
