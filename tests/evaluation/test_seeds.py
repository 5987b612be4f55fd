import numpy as np
import pytest
from scipy import stats

from whist_env.evaluation import intervals
from whist_env.evaluation.intervals import EDGE_BOUNDS

TRIALS = 1500  # a share near 95% is then known to 1.1 points


def runs(rng, size, spread, shared):
    return rng.normal(0, spread, (size, 1)) + shared + rng.normal(0, 0.4, (size, len(shared)))


@pytest.mark.parametrize(
    ("sizes", "spreads"),
    [((2, 2), (0.3, 0.3)), ((2, 10), (0.2, 0.2)), ((3, 1), (0.1, 0)), ((5, 5), (0, 0)), ((8, 5), (0.3, 0.1))],
)
def test_every_interval_covers_from_two_seeds_up(sizes, spreads):
    rng, hits = np.random.default_rng(0), []
    for _ in range(TRIALS):
        a, b = (runs(rng, *group, rng.normal(0, 0.4, 40)) for group in zip(sizes, spreads, strict=True))
        found = intervals.mean_of_runs(a), intervals.interquartile_mean(a), intervals.difference(a, b)
        hits.append([low <= 0 <= high for _, (low, high) in found])
    assert (np.mean(hits, axis=0) >= 0.935).all()


@pytest.mark.parametrize(("size", "strength", "fit"), [(3, 0.3, 0), (3, 0, 0), (5, 0.3, 0.05), (8, 0, 0.3)])
def test_the_intervals_of_cross_play_cover_although_pairs_share_runs(size, strength, fit):
    rng, hits = np.random.default_rng(0), []
    for _ in range(TRIALS):
        own = runs(rng, size, strength, rng.normal(0, 0.4, 40))
        pairs = rng.normal(0, fit, (size, size, 1)) + rng.normal(0, 0.2, (size, size, 40))
        found = intervals.cross_play_figures((own + own[:, None] + pairs + pairs.swapaxes(0, 1)) / 2)
        hits.append([low <= 0 <= high for _, (low, high) in found.values()])
    assert (np.mean(hits, axis=0) >= 0.935).all()


def test_without_luck_in_the_deals_the_intervals_are_students_and_welchs():
    a, b = np.array([0.1, 0.3, 0.2, 0.6, 0.0]), np.array([0.2, 0.25, 0.1, 0.15, 0.3, 0.2])
    ours, theirs = (np.tile(group[:, None], 10_000) for group in (a, b))
    student, welch = stats.ttest_1samp(a, 0), stats.ttest_ind(a, b, equal_var=False)
    assert intervals.student(a) == pytest.approx(student.confidence_interval())
    assert intervals.mean_of_runs(ours).ci95 == pytest.approx(student.confidence_interval(), abs=1e-5)
    assert intervals.difference(ours, theirs).ci95 == pytest.approx(welch.confidence_interval(), abs=1e-5)
    assert intervals.interquartile_mean(ours).value == pytest.approx(stats.trim_mean(a, 0.25))


def test_identical_runs_still_have_the_luck_of_their_deals():
    by_deal = np.random.default_rng(0).normal(size=1000)
    assert intervals.mean_of_runs(np.tile(by_deal, (5, 1))).ci95 == pytest.approx(
        intervals.student(by_deal), abs=1e-4
    )


def test_one_deal_says_nothing():
    assert intervals.mean_of_runs(np.array([[0.5], [1.0]])) == (0.75, EDGE_BOUNDS)
