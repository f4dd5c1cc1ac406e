"""Two arms on the same items, which come in clusters."""

from collections.abc import Sequence
from random import Random

DRAWS = 1999


def sign_flip(differences: Sequence[float]) -> float:
    """The two-sided p-value of their sum, if each cluster's difference was as likely to have the other sign."""
    telling, rng = [value for value in differences if value], Random(0)
    observed = abs(sum(telling)) - 1e-9
    flips = (rng.getrandbits(len(telling) + 1) for _ in range(DRAWS))
    as_large = sum(
        abs(sum(value if bits >> n & 1 else -value for n, value in enumerate(telling))) >= observed for bits in flips
    )
    return (1 + as_large) / (1 + DRAWS)


def band(clusters: Sequence[Sequence[float]]) -> tuple[float, float]:
    """The 95% bootstrap interval of a mean, drawing whole clusters."""
    rng, sums = Random(0), [(sum(cluster), len(cluster)) for cluster in clusters]
    draws = (rng.choices(sums, k=len(sums)) for _ in range(1000))
    means = sorted(sum(total for total, _ in draw) / sum(size for _, size in draw) for draw in draws)
    return means[25], means[974]
