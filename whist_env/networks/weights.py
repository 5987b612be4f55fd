# FORWARDING STUB
from whist_env.networks.modules import arrays_of as arrays_of
from whist_env.networks.modules import building as building
from whist_env.networks.modules import copy_arrays as copy_arrays
from whist_env.networks.modules import open_network as open_network
from whist_env.networks.modules import tensors_of as tensors_of
from whist_env.networks.modules import to_arrays as to_arrays
