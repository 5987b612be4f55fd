# FORWARDING STUB
from whist_env.engine.observation import AT as AT
from whist_env.engine.observation import OBSERVATION_FIELDS as OBSERVATION_FIELDS
from whist_env.engine.observation import OBSERVATION_SIZE as OBSERVATION_SIZE
from whist_env.engine.observation import OBSERVATION_SLICES as OBSERVATION_SLICES
from whist_env.engine.observation import STATE_FIELDS as STATE_FIELDS
from whist_env.engine.observation import STATE_SIZE as STATE_SIZE
from whist_env.engine.observation import STATE_SLICES as STATE_SLICES
from whist_env.engine.observation import Field as Field
from whist_env.engine.observation import offsets as offsets
from whist_env.engine.observation import slices as slices
