"""Turning what the command line says of a cut-off into RuleNet's parameters."""

from collections.abc import Sequence
from typing import Any

from rulenet.checks import unknown
from rulenet.workflows.examples import Examples
from rulenet.workflows.scoring import rarer


def cut_off_parameters(
    examples: Examples, costs: Sequence[str], recall: str | None, cut_off: str | None
) -> dict[str, Any]:
    """Each is `CLASS=NUMBER`, or just a number for the rarer class."""
    flags = {"--cost": costs, "--recall": recall, "--cut-off": cut_off}
    if not (given := [flag for flag, text in flags.items() if text]):
        return {}
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} both set the cut-off: give one")
    labels = sorted(examples.y.unique().tolist())
    if examples.task != "classify" or len(labels) != 2:
        raise ValueError(f"{given[0]} needs a target of two classes")
    if examples.y.value_counts().min() < 2:
        raise ValueError(f"{given[0]} needs two rows of each class to test it")
    by_name = {str(label): label for label in labels}

    def pair(text: str) -> tuple[Any, float]:
        name, _, number = (part.strip() for part in text.rpartition("="))
        if name and name not in by_name:
            raise unknown("class", name, by_name)
        try:
            value = float(number.removesuffix("%")) / (100 if "%" in number else 1)
        except ValueError:
            cause = f"{given[0]} takes a number or CLASS=NUMBER, not {text!r}"
            raise ValueError(cause) from None
        return by_name[name] if name else labels[rarer(examples.y, labels)], value

    if cut_off:
        label, chance = pair(cut_off)
        if not 0 < chance < 1:
            raise ValueError(
                f"--cut-off is a probability between 0 and 1, not {chance}"
            )
        return {"cut_off": chance if label == labels[1] else round(1 - chance, 12)}
    return (
        {"recall": dict([pair(recall)])}
        if recall
        else {"costs": dict(map(pair, costs))}
    )
