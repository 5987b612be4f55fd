# FORWARDING STUB
from whist_env._support.extras import import_factory as import_factory
from whist_env._support.extras import import_reference as import_reference
