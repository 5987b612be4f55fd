# FORWARDING STUB
from whist_env.engine.observation import face_down as face_down
from whist_env.engine.observation import forget as forget
from whist_env.engine.observation import forget_views as forget_views
from whist_env.engine.observation import mark as mark
from whist_env.engine.observation import write_mask as write_mask
from whist_env.engine.observation import write_observation as write_observation
from whist_env.engine.observation import write_state as write_state
from whist_env.engine.observation import write_view as write_view
