"""A linear fit that is believed only if it is nearly exact."""

from collections.abc import Sequence


def least_squares(rows: Sequence[Sequence[float]], targets: Sequence[float], tolerance: float) -> list[float] | None:
    """Positive weights that give the targets to within this share of their sum, if there are any."""
    size = len(rows[0])
    extended = [[*row, target] for row, target in zip(rows, targets, strict=True)]
    system = [[sum(row[i] * row[j] for row in extended) for j in range(size + 1)] for i in range(size)]
    scale = [system[i][i] for i in range(size)]
    for i in range(size):
        if system[i][i] <= 1e-9 * scale[i]:
            return None
        pivot = system[i] = [value / system[i][i] for value in system[i]]
        system = [row if row is pivot else [a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in system]
    weights = [row[-1] for row in system]
    error = sum(abs(sum(w * x for w, x in zip(weights, row, strict=False)) - row[-1]) for row in extended)
    return weights if min(weights) > 0 and error <= tolerance * sum(targets) else None
