"""What the terminal shows."""

from collections.abc import Collection, Iterable, Mapping

from rich.console import Console
from rich.table import Table
from rich.text import Text

from whist_env.cards import NUM_RANKS, SEAT_NAMES, SUIT_NAMES, SUITS, Seat
from whist_env.play.advice import Hint
from whist_env.play.result import Result
from whist_env.play.terminal.notation import Notation
from whist_env.play.words import strength
from whist_env.render.scene import SUIT_ORDER, Scene, Trick


class Screen:
    """Prints line after line, so that the terminal's own scrollback keeps the deal."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self._write = Notation(signs=console.encoding.startswith("utf"))

    def say(self, *parts: str | Text, style: str = "") -> None:
        """Print a line. It is never read as markup."""
        self.console.print(Text.assemble(*parts, style=style))

    def heading(self, title: str) -> None:
        """Print a rule across the screen."""
        self.console.rule(Text(title), align="left", style="dim")

    def seats(self, agents: Iterable[str | None]) -> None:
        """Say who sits where, from North, with a word on each agent's strength."""
        for seat, agent in zip(SEAT_NAMES, agents, strict=True):
            word = agent and strength(agent)
            self.say(f"{seat}: {agent or 'you'}", f" ({word})" if word else "")

    def deal(self, scene: Scene, number: int) -> None:
        """Announce a deal."""
        self.say()
        rubber = " of the rubber, game {} (games N-S {} E-W {})"
        self.heading(
            f"Deal {number}{rubber.format(sum(scene.games) + 1, *scene.games) if scene.games else ''}"
        )
        shown = (" and turns up ", self._write.card(scene.turn_up)) if scene.turn_up else ()
        self.say(f"{SEAT_NAMES[scene.dealer]} deals", *shown, ". ", self._trumps(scene), ".")

    def trick(self, scene: Scene) -> None:
        """Announce the trick that is about to be led."""
        self.heading(f"Trick {sum(scene.tricks) + 1}")
        tricks, score = (f"N-S {ours} E-W {theirs}" for ours, theirs in (scene.tricks, scene.score))
        points = f" | Points {score} (to {scene.points_to_win})" if scene.points_to_win else ""
        self.say(self._trumps(scene), f" | Tricks {tricks}{points}")

    def card(self, trick: Trick, *notes: str | Text) -> None:
        """Print the trick's latest card, and then its winner if it has one."""
        seat, name = trick.plays()[-1]
        card = self._write.card(name)
        card.pad_right(5 - len(card) if notes else 0)
        self.say(f"  {SEAT_NAMES[seat]:<6}", card, *notes)
        if trick.winner is not None:
            self.say(f"  {SEAT_NAMES[trick.winner]} wins the trick.", style="green")

    def hand(self, scene: Scene, seat: Seat, legal: Collection[str]) -> None:
        """Print a hand, with an arrow at each suit that may be played."""
        self.say("Your hand:")
        for suit in SUIT_ORDER:
            playable = any(name[0] == suit for name in legal)
            holding = self._write.holding(suit, scene.hands[seat] or (), legal)
            self.say("  > " if playable else "    ", holding, style="" if playable else "dim")

    def hands(self, scene: Scene) -> None:
        """Print the hands that are face up, side by side."""
        shown = {SEAT_NAMES[seat]: hand for seat, hand in enumerate(scene.hands) if hand is not None}
        table = Table(*shown, box=None)
        for suit in SUIT_ORDER:
            table.add_row(*(self._write.holding(suit, hand) for hand in shown.values()))
        self.console.print(table)

    def preferences(self, preferences: Mapping[str, float], most: int = NUM_RANKS) -> Text:
        """Cards with their probabilities, best first."""
        ranked = list(preferences.items())[:most]
        return Text(", ").join(self._write.card(name).append(f" {chance:.0%}") for name, chance in ranked)

    def hint(self, hint: Hint, adviser: str) -> None:
        """Print a hint: the cards to play, then a grid of the unseen cards for each suit."""
        self.say(f"{adviser} would play: ", self.preferences(hint.preferences))
        source = "by counting alone" if hint.counted else f"as {adviser} believes"
        self.say(f"Who holds each unseen card, in per cent, {source}:")
        for suit in SUIT_ORDER:
            if unseen := {name: row for name, row in hint.beliefs.items() if name[0] == suit}:
                self.say(
                    " " * 7, *(Text(" " * (4 - len(card))) + card for card in map(self._write.card, unseen))
                )
                for place, seat in enumerate(("West", "North", "East")):
                    self.say(f"  {seat:<5}", *(f"{100 * row[place]:4.0f}" for row in unseen.values()))

    def result(self, result: Result) -> None:
        """Print how a deal ended."""
        self.heading(result.headline)
        for line in (*result.details, "Points: North-South {}, East-West {}.".format(*result.score)):
            self.say(line)

    def _trumps(self, scene: Scene) -> Text:
        if scene.trump is None:
            return Text("No trumps")
        return Text.assemble(
            "Trumps: ", self._write.suit(scene.trump), f" {SUIT_NAMES[SUITS.index(scene.trump)]}"
        )
