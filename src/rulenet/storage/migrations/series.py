"""Migrations of the forecaster."""

from typing import Any

import numpy as np

from rulenet.storage.migrations import nets

ROWS: dict[str, Any] = {
    "unit": "number",
    "step": None,
    "day_first": False,
    "pace": 1.0,
    "week": [],
}


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    """Give a model of format 2 the new fields, such that it forecasts as it did."""
    if version >= 3 or header.get("model") != "RuleNetForecaster":
        return
    nets.migrate(rules := header.pop("rules"), arrays, version)
    rule_set, slopes, source = rules["rule_set"], arrays.pop("slopes"), header["source"]
    names = [variable["name"] for variable in rule_set["variables"]]
    first, (bias,) = names.index("lag_1"), rule_set["rules"][0]["outputs"]
    terms = list(enumerate(slopes.tolist(), first))
    bias[1] = {"is": "Linear", "constant": bias[1], "terms": terms}
    unused = {source["target"], *source["ignore"]}
    clock = header["clock"] or dict(ROWS)
    day, is_utc = clock.pop("day", 1), clock.pop("is_utc", False)
    clock["days"] = [[day]] if clock["unit"] == "month" else []
    clock["zone"] = ["UTC", None] if is_utc else None
    header.update(
        rule_set=rule_set,
        lags=len(slopes),
        seasons=names[:first],
        time=next((name for name in source["columns"] if name not in unused), None),
        drivers=[],
        keys=[],
        clock=clock,
        predicts_gaps=False,
        spreads=[None],
    )
    arrays["mean"] = arrays.pop("precision")
    arrays["tail"], arrays["ticks"] = arrays["tail"][None], arrays["ticks"][None]
    arrays["drivers"] = np.zeros((1, len(slopes), 0))
