"""The mask of a seat that has nothing to play."""

# Learners that sample from a mask fail on an empty one, so it offers this card, which is then ignored.
IDLE_CARD = 0
