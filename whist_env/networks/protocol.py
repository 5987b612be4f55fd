# FORWARDING STUB
from whist_env.networks.checkpoint import DivergedError as DivergedError
from whist_env.networks.features import ObservedPositions as ObservedPositions, Positions as Positions, ViewPositions as ViewPositions
from whist_env.networks.metadata import RECURRENT as RECURRENT, SUIT_NETWORK as SUIT_NETWORK, SUITS as SUITS
from whist_env.networks.modules import ARCHITECTURES as ARCHITECTURES, LATEST as LATEST, build_network as build_network, log_chances as log_chances, padded as padded, run as run
