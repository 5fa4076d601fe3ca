"""One HTML page about a fitted model, which needs no other file."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rulenet.estimators.net.model import FittedNet
from rulenet.ruleset import text
from rulenet.ruleset.escaping import escaped, literal, signed
from rulenet.ruleset.model import Model
from rulenet.storage import outputs
from rulenet.storage.file import PathLike
from rulenet.workflows.facts import in_words, plain, worded
from rulenet.workflows.fitting import Findings
from rulenet.workflows.report import curves, summary
from rulenet.workflows.report.effects import MOST_CLASSES, Effects
from rulenet.workflows.report.tryout import tryout

MOST_RULES = 500


def write_report(path: PathLike, title: str, model: Model, findings: Findings) -> None:
    facts, tested, chances = findings.facts, findings.tested, findings.tested.chances
    parts: dict[str, Any] = {"size": curves.size(tested), "importances": {}}
    if isinstance(model, FittedNet):
        parts |= _of_net(model, findings)
    elif model.learns_from == "series":
        parts |= {
            "printed": str(model).splitlines(),
            "steps": curves.last_steps(tested),
        }
    else:
        table = model.rules().drop(columns=["condition", "action"])
        parts["population"] = table[:MOST_RULES].to_dict("records")
        parts["more"] = max(len(table) - MOST_RULES, 0)
    if tested.has_classes:
        parts["confusion"] = curves.confusion(tested)
    else:
        parts["residuals"] = curves.residuals(tested)
    if chances and len(chances.labels) == 2 and isinstance(model, FittedNet):
        parts["cut_offs"] = curves.cut_offs(tested, chances)
        parts["calibration"] = curves.calibration(tested, chances)
    script = files(__name__).joinpath("page.js").read_text("utf-8")
    page = _pages().get_template("page.html")
    html = page.render(
        parts,
        title=title,
        target=plain(facts)["target"],
        count=plain(facts)["rules"],
        facts=in_words(facts),
        summary=summary.summary(facts, tested, parts["importances"]),
        cautions=list(summary.cautions(facts, tested)),
        script=script,
        # The browser runs this one script, and nothing that a user's text might hold.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    outputs.REPORT.write(path, html.encode(errors="backslashreplace"))


def _pages() -> Environment:
    pages = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escaped(value) if type(value) is str else value,
    )
    pages.filters |= {"literal": literal, "worded": worded, "signed": signed}
    pages.filters["rounded"] = lambda value: float(f"{value:.4g}")
    pages.filters["points"] = lambda value: signed(value) if value else "0"
    return pages


def _of_net(model: FittedNet, findings: Findings) -> dict[str, Any]:
    assert findings.X is not None
    rules, chances, shown = model.rule_set(), findings.tested.chances, list[int]()
    if chances:
        counts = np.bincount(findings.tested.places, minlength=len(chances.labels))
        commonest = sorted(np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist())
        shown = [chances.event] if len(counts) == 2 else commonest
    effects = Effects(rules, findings.X, shown)
    shares = zip(rules.inputs, model.feature_importances_.tolist(), strict=True)
    importances = dict(sorted(shares, key=lambda pair: -pair[1]))
    table = model.rules().assign(recurs=effects.recurrence(findings.copies))
    card = rules.scorecard()
    printed = text.table(rules, card.interactions, {})  # It ends with notes on blanks.
    places = range(len(card.start))
    return {
        "rules": table.to_dict("records"),
        "copies": len(findings.copies),
        "decision": " ".join(text.say_decision(rules)),
        "slopes": " ".join(text.say_slopes(rules.rules)),
        "card": card if len(places) <= MOST_CLASSES else None,
        "blanks": printed[printed.index("") + 1 :] if "" in printed else [],
        "heads": [text.say_place(rules, p) for p in places]
        if places[1:]
        else ["points"],
        "importances": importances,
        "effects": effects.panels(importances),
        "shown": [text.say_place(rules, place) for place in shown],
        "tryout": tryout(effects, chances.event if chances else 0),
    }
