# FORWARDING STUB
from whist_env.table.server import create_app as create_app
