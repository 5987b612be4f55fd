"""How a model is asked for one card. The agent and the Inspect task share it, so their results compare."""

from whist_env.cards import Card
from whist_env.text.prompts import card_text, prompt, reminder
from whist_env.text.replies import parse_reply
from whist_env.view import SeatView

ATTEMPTS = 2
_QUOTED = 500  # characters; a reply that filled the model's context would not fit in a second request


class Dialogue:
    """The conversation about one card. Until it is `done`, send `request` and pass the reply to `hear`.

    A forced card is `done` at once. An unusable reply is answered with the reason, and after a second one a
    random legal card is played.

    Args:
        view: The view of the seat on play.
        draw: A random number in [0, 1), which picks the card if no reply is usable.

    Attributes:
        messages: The whole conversation so far, as dicts of `role` and `content`.
        done: Whether `card` is settled.
        card: The legal card to play.
        unusable: Whether the card is the random one.
    """

    def __init__(self, view: SeatView, draw: float) -> None:
        self.messages = [{"role": "user", "content": prompt(view)}]
        self.done = len(view.legal) == 1
        self.card: Card = view.legal[int(draw * len(view.legal))]
        self.unusable = False
        self._view = view

    @property
    def request(self) -> list[dict[str, str]]:
        """The messages to send next. They are `messages`, with only the end of a long first reply."""
        return [
            {**message, "content": message["content"][-_QUOTED:]}
            if message["role"] == "assistant"
            else message
            for message in self.messages
        ]

    def hear(self, reply: str, cut_off: bool = False) -> None:
        """Take the model's reply to `request`.

        Args:
            reply: The text of the reply.
            cut_off: Whether the model was stopped by its limit on tokens.
        """
        # Some servers refuse a conversation that has an empty message.
        self.messages.append({"role": "assistant", "content": reply.strip() or "(no reply)"})
        card = parse_reply(reply, cut_off)
        if card is not None and card in self._view.legal:
            self.card, self.done = card, True
        elif len(self.messages) == 2 * ATTEMPTS:
            self.unusable = self.done = True
        else:
            problem = self._problem(card, cut_off)
            self.messages.append({"role": "user", "content": reminder(problem, self._view.legal)})

    def _problem(self, card: Card | None, cut_off: bool) -> str:
        if card is None:
            return "Your reply was too long." if cut_off else "Your reply did not choose exactly one card."
        if card in self._view.hand:
            return f"You cannot play {card_text(card)}, because you must follow the suit led."
        return f"You do not hold {card_text(card)}."
