# FORWARDING STUB
from whist_env.engine.game import beats as beats
from whist_env.engine.game import cards_left as cards_left
from whist_env.engine.game import legal_cards as legal_cards
from whist_env.engine.game import play_card as play_card
from whist_env.engine.game import play_out as play_out
