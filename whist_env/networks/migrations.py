# FORWARDING STUB
from whist_env._compat.checkpoints import inherited_rules as inherited_rules
from whist_env._compat.checkpoints import upgrade_config as upgrade_config
