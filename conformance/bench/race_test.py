"""The statistics, on seeded samples whose true ratios are known."""

import math
import random
import unittest
from collections.abc import Mapping

from .intervals import ratio, student_t
from .race import LEAST_TO_STOP_EARLY, Race

TRIALS = 300


def simulate(seed: int, costs: Mapping[str, float], margin: float) -> Race:
    """On a machine whose speed drifts, and which now and then spoils one contender's figure."""
    dice = random.Random(seed)
    subject, *rivals = costs
    race = Race(subject, rivals)
    while race.count < 30 and not race.is_within(margin):
        drift = dice.uniform(1, 2)
        noise = {n: dice.gauss(0, 0.4 if dice.random() < 0.05 else 0.02) for n in costs}
        race.add({n: costs[n] * drift * math.exp(noise[n]) for n in (subject, *race.rivals)})
    return race


class Statistics(unittest.TestCase):
    def test_student_t_agrees_with_the_tables(self) -> None:
        for risk, freedom, value in ((0.025, 1, 12.706), (0.025, 10, 2.228), (0.005, 4, 4.604)):
            self.assertAlmostEqual(student_t(risk, freedom), value, delta=value / 1000)

    def test_an_outlier_moves_nothing(self) -> None:
        ours = [0.88, 0.89, 0.90, 0.91]
        self.assertEqual(ratio([*ours, 0.92], [1] * 5), ratio([*ours, 50], [1] * 5))

    def test_intervals_cover_the_truth_despite_stopping_and_picking(self) -> None:
        fields: list[dict[str, float]] = [{"a": 1}, {"a": 1, "b": 1, "c": 1}, {"a": 1, "b": 1.01}]
        for rivals in fields:
            races = (simulate(seed, {"ours": 0.9} | rivals, 0.015) for seed in range(TRIALS))
            found = [race.interval() for race in races]
            with self.subTest(rivals):
                self.assertGreater(sum(i.low <= 0.9 <= i.high for i in found), 0.93 * TRIALS)

    def test_only_a_clearly_worse_rival_is_dropped(self) -> None:
        race = simulate(1, {"ours": 1, "worse": 1.5, "best": 1, "as good": 1}, 0)
        self.assertEqual(race.rivals, ["best", "as good"])
        self.assertLess(len(race.samples["worse"]), LEAST_TO_STOP_EARLY)
