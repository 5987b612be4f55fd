# FORWARDING STUB
from whist_env.render.cards import pack_svg as pack_svg
