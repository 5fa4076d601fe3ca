"""One HTML page about a fitted model, which needs no other file and holds no script."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from rulenet.estimators.net.wording import literal
from rulenet.plots import scores
from rulenet.storage import outputs
from rulenet.storage.file import PathLike
from rulenet.workflows.facts import in_words, worded
from rulenet.workflows.fitting import Findings
from rulenet.workflows.scoring import Tested

MOST_IN_MATRIX = 20  # Classes.
MOST_LISTED = 25  # Confusions.
MOST_RULES = 500


def write_report(path: PathLike, title: str, model: Any, findings: Findings) -> None:
    facts, tested = findings
    parts: dict[str, Any] = {"rules": _rules(model), "importance": _importance(model)}
    if tested.has_classes:
        parts["confusion"] = _confusion(tested)
    else:
        parts["residuals"] = _picture(
            scores.plot_residuals(tested.actual, tested.predicted)
        )
    if "lags" in facts:
        parts["steps"] = _picture(
            scores.plot_last_steps(tested.actual, tested.predicted)
        )
    if tested.losses:
        parts["curve"] = _curve(tested)
    pages = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"literal": literal, "worded": worded}
    page = pages.get_template("page.html").render(
        parts,
        title=title,
        target=model.source_.target,
        facts=in_words(facts),
        measure=_measure(tested),
    )
    outputs.REPORT.write(path, page.encode(errors="backslashreplace"))


def _rules(model: Any) -> dict[str, Any]:
    table, preamble = model.rules(), ""
    if is_net := hasattr(model, "rule_set_"):
        preamble = str(model.rule_set_).partition("\n\n")[0]
    else:
        table = table.drop(columns=["condition", "action"])
    return {
        "is_net": is_net,
        "introduction": model.introduction() if hasattr(model, "lags") else "",
        "preamble": preamble,
        "columns": list(table.columns),
        "rows": table[: MOST_RULES + 1].to_dict("records"),
        "more": max(len(table) - MOST_RULES - 1, 0),
    }


def _importance(model: Any) -> dict[str, Any] | None:
    if not hasattr(model, "rule_set_"):
        return None
    rules = model.rule_set_
    shares = pd.Series(rules.importances(), [column.name for column in rules.columns])
    used = shares[shares > 0].sort_values(ascending=False, kind="stable")
    return {"shares": list(used.items()), "unused": len(shares) - len(used)}


def _confusion(tested: Tested) -> dict[str, Any]:
    both = np.concatenate([tested.actual, tested.predicted])
    places, labels = pd.factorize(both, sort=True)
    size, (actual, predicted) = len(labels), places.reshape(2, -1)
    matrix = np.bincount(actual * size + predicted, minlength=size**2).reshape(size, -1)
    rows, calls, right = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
    wrong = (matrix - np.diag(right)).ravel()
    worst = np.argsort(-wrong, kind="stable")[
        : min(MOST_LISTED, np.count_nonzero(wrong))
    ]
    shown = np.sort(np.argsort(-rows, kind="stable")[:MOST_IN_MATRIX])
    classes = pd.DataFrame(
        {"label": labels, "rows": rows, "calls": calls, "right": right}
    )
    return {
        "classes": classes.to_dict("records"),
        "shown": shown.tolist(),
        "matrix": matrix[np.ix_(shown, shown)].tolist(),
        "worst": [(*divmod(pair, size), int(wrong[pair])) for pair in worst.tolist()],
    }


def _curve(tested: Tested) -> dict[str, Any]:
    values = [tested.score(loss) for loss in tested.losses]
    rivals = {name: tested.score(tested.loss(p)) for name, p in tested.rivals.items()}
    figure = scores.plot_score_by_rules(values, _measure(tested), rivals)
    return {"picture": _picture(figure), "scores": values}


def _measure(tested: Tested) -> str:
    return "accuracy" if tested.has_classes else "RMSE"


def _picture(figure: Figure) -> str:
    figure.savefig(svg := BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
