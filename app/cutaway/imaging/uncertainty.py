"""How much a result is worth a look."""

from cutaway_model.runtimes.base import Probabilities

# A trained network is overconfident, so its doubts show only in odds far from even.
ODDS = 50


def uncertainty(probabilities: Probabilities) -> float:
    """The share of a generous reading of the map that a strict one leaves out: 0 is sure."""
    if (highest := float(probabilities.max())) <= 0.5:
        return 2 * highest
    strict, generous = (
        float((probabilities / (probabilities + odds * (1 - probabilities))).sum())
        for odds in (ODDS, 1 / ODDS)
    )
    return 1 - strict / generous
