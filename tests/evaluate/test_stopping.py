"""The stopping rules, on tables of outcomes and on seeded agents. benchmarks/calibration.py has the exact rates."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.simulation import ALL_OPERATORS, simulate_run, simulate_test

from drifter.evaluate import broad, deep
from drifter.evaluate.decision import Counts
from drifter.evaluate.result import StoppingRule
from drifter.evaluate.shrink import shrink

NONE = Counts()


@pytest.mark.parametrize(
    "baseline, candidate, ground, wants",
    [
        (NONE, Counts(8), "unfinished", "candidate"),
        (NONE, Counts(9), "held", None),
        (NONE, Counts(8, 0, 1), "unfinished", "candidate"),
        (NONE, Counts(0, 3), "unfinished", "baseline"),
        (Counts(3), Counts(0, 3), "failed", None),
        (Counts(0, 3), Counts(0, 3), "broken", None),
        (Counts(3), Counts(0, 0, 3), "gaps", None),
        (NONE, Counts(16, 0, 4), "gaps", None),
        (Counts(8, 8), Counts(8, 8), "unreliable", None),
        (Counts(38, 7), Counts(30, 15), "unsettled", None),
    ],
)
def test_the_deep_rule(baseline, candidate, ground, wants):
    assert deep.decide(baseline, candidate, StoppingRule(), deep.Terms())[:2] == (ground, wants)


@pytest.mark.parametrize(
    "candidate, baseline, ground",
    [
        (Counts(1), None, "held"),
        (Counts(1, 2), None, "held"),
        (Counts(0, 2), None, "unfinished"),
        (Counts(0, 3), None, "failed"),
        (Counts(0, 0, 3), None, "gaps"),
        (Counts(0, 3), Counts(1), "failed"),
        (Counts(0, 3), Counts(0, 3), "broken"),
    ],
)
def test_the_broad_rule(candidate, baseline, ground):
    assert broad.decide(candidate, baseline, StoppingRule(kind="broad")).ground == ground


@given(st.integers(0, 20), st.integers(0, 20), st.integers(1, 20))
def test_an_undecided_run_never_makes_a_regression_or_a_pass(done, failed, undecided):
    def ground(candidate):
        return deep.decide(Counts(20), candidate, StoppingRule(), deep.Terms()).ground

    found = ground(Counts(done, failed, undecided))
    assert found != "failed" or ground(Counts(done + undecided, failed)) == "failed"
    assert found != "held" or ground(Counts(done, failed + undecided)) == "held"


@pytest.mark.parametrize(
    "kind, before, after, operators, verdict, least, most",
    [
        ("writes", 0.9, 0.9, 1, "fail", 0, 0.05),
        ("writes", 1, 0.7, 1, "pass", 0, 0.1),
        ("writes", 1, 0.5, 1, "fail", 0.97, 1),
        ("writes", 0.9, 0.9, ALL_OPERATORS, "pass", 0.8, 1),
        ("reads, exploring", 0.9, 0.9, 1, "fail", 0, 0.07),
        ("reads, exploring", 0.9, 0.4, 1, "pass", 0, 0.05),
    ],
)
def test_the_error_rates_of_run(kind, before, after, operators, verdict, least, most):
    verdicts = Counter(simulate_run(kind, before, after, operators, seed)[0] for seed in range(60))
    assert least <= verdicts[verdict] / 60 <= most


def test_the_error_rates_of_test():
    def verdicts(rates):
        return Counter(simulate_test(rates, seed)[0] for seed in range(40))

    assert simulate_test([1] * 20, 0) == ("pass", 20)
    assert verdicts([0.9] * 20)["fail"] <= 2
    assert verdicts([0.9] * 19 + [0])["fail"] == 40
    assert verdicts([0.5] * 20)["fail"] >= 38


@given(st.sets(st.integers(0, 19), min_size=1, max_size=3))
def test_shrinking_finds_just_the_changes_that_fail_together(culprits):
    assert set(shrink(list(range(20)), culprits.issubset)) == culprits
