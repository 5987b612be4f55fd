# FORWARDING STUB
from whist_env.engine.batch import legal_masks as legal_masks
from whist_env.engine.batch import observations as observations
from whist_env.engine.batch import random_cards as random_cards
from whist_env.engine.batch import recalled as recalled
