import numpy as np
import pytest

from whist_env.evaluation import play_match
from whist_env.evaluation.intervals import EDGE_BOUNDS, ratio, student_t
from whist_env.evaluation.scorecard.ladder import ratings

TRIALS = 2000  # a share near 95% is then known to 1.5 points, at three standard errors


def cover(totals, counts, size):
    truth = totals.sum() / counts.sum()
    draws = np.random.default_rng(size).integers(len(totals), size=(TRIALS, size))
    intervals = (ratio(totals[draw], counts[draw], EDGE_BOUNDS).ci95 for draw in draws)
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.fixture(scope="module")
def surplus():
    return play_match("heuristic", "random", 3000, workers=1).surplus


@pytest.mark.parametrize(
    ("degrees", "t"), [(1, 12.7062), (2, 4.3027), (5, 2.5706), (30, 2.0423), (1000, 1.9623), (5000, 1.9604)]
)
def test_student_t_agrees_with_the_tables(degrees, t):
    assert student_t(degrees) == pytest.approx(t, abs=1e-4)


@pytest.mark.parametrize(("size", "most"), [(2, 1), (5, 1), (10, 0.985), (30, 0.97), (500, 0.965)])
def test_the_interval_covers_95_percent_of_real_matches(surplus, size, most):
    assert 0.935 <= cover(surplus, np.full_like(surplus, 2), size) <= most


@pytest.mark.parametrize("size", [10, 50, 200])
def test_the_interval_covers_when_nearly_every_pair_ties(size):
    totals = np.repeat([0, 1, 2], [970, 25, 5])
    assert cover(totals, np.full_like(totals, 2), size) >= 0.935


def test_the_interval_covers_when_pairs_differ_in_length():
    rng = np.random.default_rng(0)
    counts = 2 * rng.integers(1, 8, 5000)
    assert 0.935 <= cover(rng.binomial(counts, 1 / np.sqrt(counts)), counts, 100) <= 0.965


def test_one_pair_says_nothing():
    assert ratio([3], 2, EDGE_BOUNDS) == (1.5, EDGE_BOUNDS)


def test_two_players_are_rated_by_their_edge(surplus):
    rated, anchor = ratings(2, {(0, 1): surplus}, anchor=1)
    edge = ratio(surplus, 2, EDGE_BOUNDS)
    assert (rated.value, *rated.ci95) == pytest.approx((edge.value, *edge.ci95))
    assert anchor == (0, (0, 0))


def test_ratings_cover_when_matches_share_deals_and_differ_in_length():
    rng, strengths, hits = np.random.default_rng(0), np.array([0.0, 0.4, -0.3, 0.1]), []
    for _ in range(1000):
        form = 2 * strengths[:, None] + rng.normal(size=(4, 200))  # how each player does on each deal
        surpluses = {
            (a, b): np.rint(form[a] - form[b]).astype(int)[: 50 if b == 3 else 200]
            for b in range(4)
            for a in range(b)
        }
        intervals = np.array([rating.ci95 for rating in ratings(4, surpluses, anchor=0)])
        hits.append((intervals[:, 0] <= strengths) & (strengths <= intervals[:, 1]))
    assert np.mean(hits, axis=0)[1:] == pytest.approx(0.95, abs=0.021)
