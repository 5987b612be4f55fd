# FORWARDING STUB
from whist_env.engine.game import arrange as arrange
from whist_env.engine.game import begin_play as begin_play
from whist_env.engine.game import deal_key as deal_key
from whist_env.engine.game import deal_pack as deal_pack
from whist_env.engine.game import next_deal as next_deal
from whist_env.engine.game import next_episode as next_episode
from whist_env.engine.game import shuffle as shuffle
from whist_env.engine.record import SETUP as SETUP
from whist_env.engine.record import UNSET as UNSET
