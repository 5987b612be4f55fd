# FORWARDING STUB
from whist_env._compat.checkpoints import inherited_rules as inherited_rules, upgrade_config as upgrade_config, with_former_players as with_former_players
