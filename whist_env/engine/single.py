# FORWARDING STUB
from whist_env.engine.batch import FINISHED as FINISHED
from whist_env.engine.batch import MID_TRICK as MID_TRICK
from whist_env.engine.batch import NEW_TRICK as NEW_TRICK
from whist_env.engine.batch import REFUSED as REFUSED
from whist_env.engine.batch import observe_one as observe_one
from whist_env.engine.batch import step_one as step_one
from whist_env.engine.batch import unchecked_calls as unchecked_calls
