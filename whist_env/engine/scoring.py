# FORWARDING STUB
from whist_env.engine.game import BOOK as BOOK
from whist_env.engine.game import GOES_ON as GOES_ON
from whist_env.engine.game import RUBBER_BONUS as RUBBER_BONUS
from whist_env.engine.game import SHORT_WHIST as SHORT_WHIST
from whist_env.engine.game import TIED as TIED
from whist_env.engine.game import game_value as game_value
from whist_env.engine.game import honour_points as honour_points
from whist_env.engine.game import score_deal as score_deal
from whist_env.engine.game import settle as settle
