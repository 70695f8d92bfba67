"""The names of measures and columns, and how people read them."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

COUNTS = ("repeat", "n_repeats", "n_test", "n_correct", "n_unknown", "n_duplicates", "person")
_OF_CURVES = ("curve", "curve_x", "curve_y")
_OF_PREDICTIONS = ("image", "other_image", "predicted", "same", "score", "result", "count")
_OF_CROSSINGS = (
    *("crossing", "crossing_x", "crossing_measure", "crossing_level", "crossing_lies"),
    *("swept_from", "swept_to"),
)
THRESHOLDS = ("threshold", "accuracy_threshold")
SYSTEM = "system"  # the sweep that several score files make
MEAN = "mean_"  # before a selected value or threshold that is averaged over cases
SELECTED = ("pooling", "shrinkage")
# With `by`, each group's own false accepts at the threshold that all groups share for a rate.
OF_GROUPS = {
    "verification_rate": "verification_false_accepts",
    "open_set_rate": "open_set_false_accepts",
}
_AT_THRESHOLD = ("false_accepts", "false_rejects", *OF_GROUPS.values())
_LOWER_IS_BETTER = ("error", "p_fa", "eer", "angle", "fta", *_AT_THRESHOLD)
AT_FALSE_ACCEPT_RATE = (*OF_GROUPS, *_AT_THRESHOLD)
OF_PAIRS = ("accuracy", "auc", "eer", "verification_rate", "false_accepts", "false_rejects")
ECHOES_OF_ERROR = ("accuracy", "p_d", "p_fa")  # They count the same decisions.
# The error rates of ISO/IEC 19795-1, each with the rate that sets its threshold.
_SET_BY = {"fnmr": "fmr", "fmr": "fmr", "fnir": "fpir"}

_MEASURES = {
    "error": "Error",
    "accuracy": "Accuracy",
    "p_d": "Detection P_D",
    "p_fa": "False alarm P_FA",
    "eer": "Equal error rate",
    "verification_rate": "Verification rate",
    "open_set_rate": "Open-set identification",
    "false_accepts": "False accepts",
    "false_rejects": "False rejects",
    "verification_false_accepts": "Impostors accepted",
    "open_set_false_accepts": "Strangers accepted",
    "accuracy_se": "Standard error",
    "auc": "AUC",
    "fta": "Failures to acquire",
    "angle": "Angle",
}
_COLUMNS = {
    "n_components": "Number of features",
    "n_photons": "Photons per image, Np",
    "pooling": "Pooling λ",
    "shrinkage": "Shrinkage \N{GREEK SMALL LETTER GAMMA}",
}


def listed(value: Any) -> Any:
    return () if value is None else [value] if isinstance(value, str) else value


def _file_stem(name: str) -> str:
    if name and not re.fullmatch(r"\w[\w-]{0,79}", name, re.ASCII):
        raise ValueError("should be up to 80 letters, digits, hyphens or underscores")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(listed)]  # One needs no brackets.
FileStem = Annotated[str, AfterValidator(_file_stem)]


def text_of(value: object) -> str:
    """A scalar as a label. Equal numbers give equal labels, however they were spelled."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def is_number(label: str) -> bool:
    try:
        return abs(float(label)) < float("inf")
    except ValueError:
        return False


def at_rate(measure: str, rate: float) -> str:
    """The column of a standard rate, such as fnmr_at_0.01."""
    return f"{measure}_at_{Decimal(text_of(rate)):f}"


def standard_rate(name: str) -> tuple[str, float] | None:
    """The reverse of `at_rate`. None for any other column."""
    measure, _, rate = name.partition("_at_")
    return (measure, float(rate)) if measure in _SET_BY and is_number(rate) else None


def groups_own(name: str) -> str:
    """What a group lets in at the threshold that all groups share for this measure, if any."""
    return name.replace("fnmr", "fmr") if standard_rate(name) else OF_GROUPS.get(name, name)


def is_measure(name: str) -> bool:
    is_rank = name.startswith("rank_") and name[5:].isdecimal()
    return name in _MEASURES or is_rank or bool(standard_rate(name))


def lower_is_better(name: str) -> bool:
    return name in _LOWER_IS_BETTER or bool(standard_rate(name))


def stem_of(name: str) -> str:
    """The column whose interval this one ends, or else itself."""
    return name.removesuffix("_low").removesuffix("_high")


def is_reserved(name: str) -> bool:
    """Whether result tables have a column of their own by this name."""
    stem = stem_of(name)
    own = (*COUNTS, *THRESHOLDS, *_OF_CURVES, *_OF_PREDICTIONS, *_OF_CROSSINGS)
    return is_measure(stem) or stem in own


def heading(name: str) -> str:
    if name.startswith("rank_") and is_measure(name):
        return f"Rank {name[5:]}"
    if standard := standard_rate(name):
        measure, rate = standard
        whose = "overall " * (measure == "fmr")
        return f"{measure.upper()} at {100 * rate:g}% {whose}{_SET_BY[measure].upper()}"
    words = name.replace("_", " ")
    return _MEASURES.get(name) or _COLUMNS.get(name) or words[:1].upper() + words[1:]


def unit(name: str) -> tuple[str, int]:
    """The unit that a column is shown in, and the factor from its stored value."""
    if name == "angle":
        return "°", 1
    return ("%", 100) if is_measure(name) else ("", 1)


def condition(name: str, false_accept_rate: float) -> str:
    """The words without which this measure's value means nothing."""
    return f" at {100 * false_accept_rate:g}% FAR" if name in AT_FALSE_ACCEPT_RATE else ""


def full_heading(name: str, false_accept_rate: float) -> str:
    symbol, _ = unit(name)
    return heading(name) + condition(name, false_accept_rate) + f" ({symbol})" * bool(symbol)
