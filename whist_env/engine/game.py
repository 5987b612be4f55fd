"""The rules of Whist at one table: the play of the cards, dealing, scoring, and the step that joins them."""

from whist_env.cards import NO_CARD, NO_TRUMP, NUM_CARDS, NUM_RANKS, SUIT_BITS, Bitboard, Card, Suit
from whist_env.engine.bits import Key, below, count, derive, lowest_rank, random_card, suit_cards, suit_of
from whist_env.engine.jit import kernel
from whist_env.engine.record import UNSET, Ints, Table
from whist_env.rules import DEAL, GAME, HONOUR_RANKS, MAX_RETRIES, POINTS, RETRY, TRICKS, TURN_UP, WIN

BOOK = NUM_RANKS // 2  # the tricks that score nothing, in the full pack
SHORT_WHIST = 5
RUBBER_BONUS = 2
GOES_ON, TIED = -1, 2  # in place of a winning side
_HONOURS = SUIT_BITS & ~(SUIT_BITS >> HONOUR_RANKS)

# The numbers of the draws from a deal's key. Draws 0 to 51 shuffle the pack.
DEALER_DRAW, TURN_UP_DRAW, PLAY_OUT_DRAW = NUM_CARDS, NUM_CARDS + 1, 64


@kernel
def cards_left(table: Table) -> int:
    """How many cards of the deal are still to be played."""
    return int(4 * table.ranks - table.ply)


@kernel
def legal_cards(table: Table) -> Bitboard:
    """What the seat on play may play: the suit led if it has any, otherwise its whole hand."""
    hand: Bitboard = table.hands[table.turn & 3]
    following = hand & suit_cards(table.led) if table.ply & 3 else 0
    return following if following else hand


@kernel
def is_legal(table: Table, card: Card) -> bool:
    """Whether the seat on play may play a card from 0 to 51."""
    return legal_cards(table) >> card & 1 == 1


@kernel
def beats(card: Card, best: Card, trump: Suit) -> bool:
    """Whether `card` takes the trick from `best`, the card that is winning it."""
    suit = suit_of(card)
    same_suit = suit == suit_of(best)
    return (same_suit & (card > best)) | ((not same_suit) & (suit == trump))


@kernel
def play_card(table: Table, card: Card) -> None:
    """Play a card for the seat on play. The caller vouches that it is legal."""
    seat, ply, suit = table.turn & 3, table.ply, suit_of(card)
    table.hands[seat] &= ~(1 << card)
    table.played[seat] |= 1 << card
    table.plays[ply], table.players[ply] = card, seat
    table.ply = ply + 1
    table.turn = (seat + 1) & 3
    if ply & 3 == 0:
        table.led, table.best, table.winner = suit, card, seat
        return
    # Arithmetic in place of branches: the processor cannot predict who wins.
    table.voids[seat] |= (suit != table.led) << table.led
    wins = beats(card, table.best, table.trump)
    table.best += wins * (card - table.best)
    table.winner += wins * (seat - table.winner)
    if ply & 3 == 3:
        table.tricks[table.winner & 1] += 1
        table.turn = table.winner


@kernel
def play_at_random(table: Table, key: Key, left: int) -> None:
    """Play uniformly random legal cards until only `left` of the deal's cards remain. It is not scored."""
    for ply in range(table.ply, 4 * table.ranks - left):
        play_card(table, random_card(key, ply, legal_cards(table)))


@kernel
def deal_key(table: Table) -> Key:
    """The key of the current deal, which stands for the seed, the table and the deal's number."""
    return derive(table.key, table.deal_number)


@kernel
def shuffle(table: Table) -> None:
    """Share out the pack by a Fisher-Yates shuffle. The shuffled pack is left in `table.plays`."""
    key, pack, ranks = deal_key(table), table.plays, table.ranks
    size = 0
    for suit in range(4):
        for rank in range(NUM_RANKS - ranks, NUM_RANKS):
            place = below(key, size, size + 1)
            pack[size] = pack[place]
            pack[place] = NUM_RANKS * suit + rank
            size += 1
    for seat in range(4):
        hand = 0
        for place in range(ranks * seat, ranks * seat + ranks):
            hand |= 1 << pack[place]
        table.hands[seat] = hand


@kernel
def begin_play(table: Table, dealer: int, trump: int, turn_up: int) -> None:
    """Clear the last deal's play, and give the lead to the dealer's left."""
    for seat in range(4):
        table.played[seat] = table.voids[seat] = 0
    for ply in range(NUM_CARDS):
        table.plays[ply] = table.players[ply] = 0
    table.tricks[0] = table.tricks[1] = 0
    table.ply = table.led = table.best = 0
    table.dealer, table.trump, table.turn_up = dealer, trump, turn_up
    table.turn = table.winner = (dealer + 1) & 3


@kernel
def rewind(table: Table) -> None:
    """Take back every card of the deal."""
    for seat in range(4):
        table.hands[seat] |= table.played[seat]
    begin_play(table, table.dealer, table.trump, table.turn_up)


@kernel
def deal_pack(table: Table, dealer: int, pack: Ints) -> None:
    """Deal `pack`, int[4 * ranks], from the dealer's left in place of the table's own cards, and begin play.

    The trump stays, unless it came from a turn-up: then the pack's last card is turned up.
    """
    for place in range(4):
        hand = 0
        for card in pack[place::4]:
            hand |= 1 << card
        table.hands[(dealer + 1 + place) & 3] = hand
    if table.turn_up == NO_CARD:
        begin_play(table, dealer, table.trump, NO_CARD)
    else:
        begin_play(table, dealer, pack[-1] // NUM_RANKS, pack[-1])


@kernel
def _name_trump(table: Table, dealer: int, trump: int) -> None:
    if trump == TURN_UP:
        turn_up = random_card(deal_key(table), TURN_UP_DRAW, table.hands[dealer])
        begin_play(table, dealer, turn_up // NUM_RANKS, turn_up)
    else:
        begin_play(table, dealer, trump, NO_CARD)


@kernel
def next_deal(table: Table, rotation: Ints) -> None:
    """Pass the deal to the left, within an episode."""
    table.deal_number += 1
    shuffle(table)
    _name_trump(table, (table.dealer + 1) & 3, rotation[table.deal_number % len(rotation)])


@kernel
def next_episode(table: Table, rotation: Ints) -> None:
    """Start an episode with the table's next deal and a drawn dealer."""
    for side in range(2):
        table.score[side] = table.games[side] = table.points[side] = table.game_values[side] = 0
    table.rubber_value = table.illegal_moves = table.retries = 0
    table.deal_number += 1
    table.first_deal = table.deal_number
    shuffle(table)
    dealer = below(deal_key(table), DEALER_DRAW, 4)
    _name_trump(table, dealer, rotation[table.deal_number % len(rotation)])


@kernel
def arrange(table: Table, setup: Table, rotation: Ints) -> None:
    """Change a fresh deal to agree with a `SETUP` record. Its plays stop before a card that is illegal."""
    _deal_around(table, setup)
    table.score[0], table.score[1] = setup.score[0], setup.score[1]
    dealer = table.dealer if setup.dealer == UNSET else setup.dealer
    if setup.turn_up != UNSET:
        begin_play(table, dealer, setup.turn_up // NUM_RANKS, setup.turn_up)
    elif setup.trump != UNSET:
        _name_trump(table, dealer, setup.trump)
    else:
        _name_trump(table, dealer, rotation[table.deal_number % len(rotation)])
    while table.ply < setup.ply and is_legal(table, setup.plays[table.ply]):
        play_card(table, setup.plays[table.ply])


@kernel
def _deal_around(table: Table, setup: Table) -> None:
    """Give each seat its cards of `setup`. The others fill up the hands, in the shuffled pack's order."""
    shuffle(table)
    given = 0
    for seat in range(4):
        table.hands[seat] = setup.hands[seat]
        given |= setup.hands[seat]
    seat = 0
    for place in range(4 * table.ranks):
        card = table.plays[place]
        if not given >> card & 1:
            while count(table.hands[seat]) == table.ranks:
                seat += 1
            table.hands[seat] |= 1 << card


@kernel
def honour_points(table: Table, side: int) -> int:
    """What a side's honours are worth, given its score before the deal."""
    if not table.honours or table.trump == NO_TRUMP or table.score[side] == table.points_to_win - 1:
        return 0
    held = count((table.played[side] | table.played[side + 2]) & _HONOURS << NUM_RANKS * table.trump)
    return 2 * max(held - 2, 0)


@kernel
def game_value(points_to_win: int, losers_score: int) -> int:
    """A treble, a double or a single. Only short whist tells them apart."""
    if points_to_win != SHORT_WHIST or losers_score >= 3:
        return 1
    return 2 if losers_score else 3


@kernel
def score_deal(table: Table) -> None:
    """Add a played-out deal to the score. Honours count only if tricks have not ended the game."""
    out_by_tricks = False
    for side in range(2):
        table.points[side] = max(table.tricks[side] - (table.ranks >> 1), 0)
        out_by_tricks |= table.score[side] + table.points[side] >= table.points_to_win
    for side in range(2):
        if not out_by_tricks:
            table.points[side] += honour_points(table, side)
        table.score[side] += table.points[side]


@kernel
def settle(table: Table) -> int:
    """Score a played-out deal. Returns the side that has won the episode, or TIED or GOES_ON."""
    score_deal(table)
    side = 1 if table.score[1] > table.score[0] else 0
    game_over = table.score[side] >= table.points_to_win
    if game_over:
        table.games[side] += 1
        table.game_values[side] += game_value(table.points_to_win, table.score[1 - side])
    if table.episode == DEAL:
        return TIED if table.tricks[0] == table.tricks[1] else int(table.tricks[1] > table.tricks[0])
    if not game_over:
        return GOES_ON
    if table.episode == GAME:
        return side
    if table.games[side] == 2:
        value = table.game_values[side] + RUBBER_BONUS - table.game_values[1 - side]
        table.rubber_value = -value if side else value
        return side
    table.score[0] = table.score[1] = 0
    return GOES_ON


@kernel
def step(table: Table, card: Card, rotation: Ints) -> int:
    """Take the seat's card at an unfinished table. Returns North-South's reward; East-West get minus that."""
    if not is_legal(table, card):
        table.illegal_moves += 1
        table.retries += 1
        if table.illegal_move == RETRY and table.retries < MAX_RETRIES:
            return 0
        card = lowest_rank(legal_cards(table))
    table.retries = 0
    play_card(table, card)
    reward = 0
    if table.reward == TRICKS and table.ply & 3 == 0:
        reward = 1 - 2 * (table.winner & 1)
    if not cards_left(table):
        reward += _end_deal(table, rotation)
    return reward


@kernel
def _end_deal(table: Table, rotation: Ints) -> int:
    winners = settle(table)
    if winners == GOES_ON:
        next_deal(table, rotation)
    if table.reward == POINTS:
        return int(table.points[0] - table.points[1])
    if table.reward == WIN and winners != GOES_ON and winners != TIED:
        return 1 - 2 * winners
    return 0
