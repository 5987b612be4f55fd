"""The suite `whist-partners-v1`. Its members and their play never change: others would be another version."""

SUITE = "whist-partners-v1"

TRAINING = ("partner-classical-v1", "partner-shy-v1", "partner-beginner-v1", "partner-suits-a-v1")
# No shipped network may train beside or against these, or the teamwork track would measure nothing.
HELD_OUT = ("partner-reversed-v1", "partner-cashing-v1", "partner-suits-b-v1", "partner-transformer-v1")
PARTNERS = (*TRAINING, *HELD_OUT)

RULE_PLAYERS = {
    f"partner-{style}-v1": f"whist_env.agents.partners.rule_players:{style.title()}"
    for style in ("classical", "reversed", "shy", "cashing", "beginner")
}
NETWORKS = tuple(name for name in PARTNERS if name not in RULE_PLAYERS)
