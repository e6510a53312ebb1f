"""What all experiments share: their arms, the check of their split, and the words of their verdict."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.experiments.recommendation import ACTION_NAMES, EQUIVALENT, KEEP_TESTING, Advice
from jigo.analyses.wording import amount, percent, sentence, spoken
from jigo.display import Paragraph
from jigo.distributions.arguments import checked, checked_number
from jigo.distributions.parameters import POSITIVE, Domain
from jigo.errors import JigoError
from jigo.planner import listed
from jigo.tables import Labels, read_table
from jigo.tables.labels import suggestion

MISMATCH = 0.001
MOST_ARMS = 100
# A control may be near 0 if the near end of its 99.9% interval is under this share of the far end.
NEAR_ZERO = 0.01
SHARE = Domain("between 0 and 1: write 0.0025 for 0.25%", 0, 1)


def shared_options(threshold: Any, shares: Any, lift_prior: Any, past: Sequence[Any]) -> tuple[dict, list[str]]:
    """Checked, with any notes on them. `past` is a table, or None, and the names of its lifts and their errors."""
    notes: list[str] = []
    if past[0] is not None:
        if lift_prior is not None:
            raise JigoError("This has both a prior on the lift and past=, from which it would learn one. Drop either.")
        lift_prior, notes = learned_prior(*past)
    if shares is not None:
        if not isinstance(shares, Mapping):
            raise JigoError(f'shares is {shares!r}, but must give each arm its share, as in {{"A": 0.9, "B": 0.1}}.')
        shares = dict(zip(map(str, shares), checked(list(shares.values()), "shares", POSITIVE).tolist(), strict=True))
    threshold = checked_number(threshold, "threshold", SHARE)
    return {"lift_prior": lift_prior, "threshold": threshold, "shares": shares}, notes


def column_names(given: Any) -> list | None:
    """From one name or several."""
    return ([*given] or None) if isinstance(given, Iterable) and not isinstance(given, str) else given and [given]


def learned_prior(past: Any, lift: str, se: str) -> tuple[Any, list[str]]:
    table = read_table(past, [lift, se])
    columns = {name: table.numbers(name) for name in (lift, se)}
    if (middle := np.median(abs(columns[lift]))) > 0.5:
        raise JigoError(f"A typical past lift is {middle:g}, or {middle:.0%}. Give lifts as fractions: 0.02 for 2%.")
    found = jg.prior_from_past(columns, value=lift, se=se, tails=True)
    prior = jg.StudentT(*(float(f"{x:.3g}") for x in found.given.values()))
    return prior, [f"The prior on the lift was learned from {table.rows:,} past tests."]


def require_arms(count: int, column: Any) -> None:
    if not 2 <= count <= MOST_ARMS:
        raise JigoError(
            f"Column {column!r} has {count:,} arm{'s' * (count != 1)} with data, but a test takes from 2 to "
            f"{MOST_ARMS}. For one group or for many, use rates, counts or means."
        )


def arm_label(labels: Labels, given: Any) -> Any:
    """An arm's label, which a command line or JSON may have made text. One that the data lacks stays as given."""
    place = labels.position(given)
    texts = [label for label in labels if str(label) == str(given)]
    return texts[0] if texts else given if place is None else labels[place]


def may_be_zero(lower: Any, upper: Any) -> Any:
    """From a control's 99.9% interval. A lift over it could then be of any size."""
    return lower * upper < NEAR_ZERO * np.maximum(lower**2, upper**2)


def split_of(labels: Labels, visitors: np.ndarray, shares: Mapping[str, float]) -> dict[str, Any]:
    """Pearson's test of the arms' sizes against their planned shares, which are equal if none are given."""
    given = {arm_label(labels, label): share for label, share in shares.items()}
    if given and (absent := [label for label in labels if label not in given]):
        hint = suggestion(absent[0], given, "arms")
        raise JigoError(f"shares has no entry for the arm {absent[0]!r}. {hint} Give one for every arm.")
    # An arm that was planned, and that no row names, had no visitors.
    arms = [*labels, *(label for label in given if label not in labels)]
    seen, planned = np.pad(visitors, (0, len(arms) - len(labels))), np.array([given.get(arm, 1.0) for arm in arms])
    expected = planned / planned.sum() * seen.sum()
    p = float(special.chdtrc(len(arms) - 1, ((seen - expected) ** 2 / expected).sum()))
    return {"arms": arms, "observed": seen.tolist(), "expected": expected.tolist(), "p": p, "mismatch": p < MISMATCH}


def mismatch_sentences(split: Mapping[str, Any], units: str, where: str = "") -> str:
    seen, planned = (" / ".join(amount(round(x)) for x in split[name]) for name in ("observed", "expected"))
    return (
        f"No recommendation: {where}the arms {' / '.join(map(str, split['arms']))} have {seen} {units}, where about "
        f"{planned} were expected (p < {MISMATCH}). Such a sample-ratio mismatch usually means that {units} were lost "
        "or wrongly assigned, so the figures cannot be trusted."
    ) + " If this split was planned, give its shares." * (not where)


def split_check(split: Mapping[str, Any]) -> Paragraph:
    verdict = "do not fit" if split["mismatch"] else "fit"
    return Paragraph(f"The arms' sizes {verdict} their planned shares: p = {split['p']:.2g}, against {MISMATCH}.")


def recommended(advice: Advice, arms: Sequence, losses: Any, threshold: float, is_withheld: bool) -> dict[str, Any]:
    return {
        "action": "withheld" if is_withheld else ACTION_NAMES[advice.action],
        "arm": None if is_withheld else arms[int(advice.arm)],
        "expected_loss": float(losses[advice.arm]),
        "threshold": threshold,
    }


def verdict_sentence(advice: Advice, arms: Sequence) -> str:
    names = [spoken(arm, "arm") for arm in arms]
    if advice.action == EQUIVALENT:
        alike = listed(np.array(names)[[True, *advice.is_alike]])
        return sentence(f"{alike} are too alike to matter, so stop the test and choose on other grounds.")
    if advice.action == KEEP_TESTING:
        return "Keep testing."
    return f"{'Ship' if advice.arm else 'Keep'} {names[advice.arm]}."


def loss_text(loss: float) -> str:
    return "<0.001%" if loss < 1e-5 else percent(loss)


def loss_sentence(advice: Advice, arms: Sequence, losses: Any, threshold: float) -> str:
    loss, best = losses[advice.arm], spoken(arms[int(advice.arm)], "arm")
    return (
        f"Choosing {best} now has an expected loss of {loss_text(loss)} of the control's value, which is "
        f"{'under' if loss < threshold else 'over'} the threshold of {percent(threshold)}."
    )
