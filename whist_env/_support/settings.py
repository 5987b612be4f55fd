# FORWARDING STUB
from whist_env.networks.names import parse_name as split_settings  # noqa
