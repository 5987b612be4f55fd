# FORWARDING STUB
from whist_env.networks.checkpoint import DivergedError as DivergedError
from whist_env.networks.features import ObservedPositions as ObservedPositions
from whist_env.networks.features import Positions as Positions
from whist_env.networks.features import ViewPositions as ViewPositions
from whist_env.networks.metadata import RECURRENT as RECURRENT
from whist_env.networks.metadata import SUIT_NETWORK as SUIT_NETWORK
from whist_env.networks.metadata import SUITS as SUITS
from whist_env.networks.modules import ARCHITECTURES as ARCHITECTURES
from whist_env.networks.modules import LATEST as LATEST
from whist_env.networks.modules import build_network as build_network
from whist_env.networks.modules import log_chances as log_chances
from whist_env.networks.modules import padded as padded
from whist_env.networks.modules import run as run
