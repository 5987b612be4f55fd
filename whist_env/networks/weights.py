# FORWARDING STUB
from whist_env.networks.modules import arrays_of as arrays_of, building as building, copy_arrays as copy_arrays, open_network as open_network, tensors_of as tensors_of, to_arrays as to_arrays
