# FORWARDING STUB
from whist_env.engine.bits import Key as Key
from whist_env.engine.bits import below as below
from whist_env.engine.bits import derive as derive
from whist_env.engine.bits import random_card as random_card
from whist_env.engine.bits import seed_key as seed_key
