"""`whist crossplay`: the matrix of partnerships. It has the options of `whist compare`."""

from whist_env.cli.commands.compare import methods_command

command = methods_command(
    "run_crossplay",
    2000,
    "Measure every pair of the agents as partners, and each method's self-play and cross-play.\n\n"
    "The name whist-partners-v1 stands for the eight standard partners.",
)
