"""The report agrees with the model, in a real browser too."""

import json
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clinic import clinic

import rulenet as rn
from rulenet.ruleset.wording import say_cell
from rulenet.workflows import fitting
from rulenet.workflows.report.effects import Effects

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
TYPING = """<script>
const answers = %s.map((row) => {
  for (const [id, text] of Object.entries(row)) {
    const field = document.getElementById(id);
    if (field?.options && text) {
      const options = [...field.options];
      field.value = (options.find((o) => o.text === text) ?? options.at(-2)).value;
    } else if (field) field.value = text;
    field?.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return ["answer", "outcome"].map((id) => document.getElementById(id)?.textContent);
});
document.body.textContent = JSON.stringify(answers);
</script>"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "MANY_ROWS", 300)  # One fold is quicker.


class Page(HTMLParser):
    def __init__(self, path="page.html"):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts += [text.strip()] if text.strip() else []


def write_clinic(kind):
    X, y = clinic(kind)
    X = X.assign(stage=X["stage"].astype(int), smokes=X["smokes"].astype(str))
    X["seen"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(X.index * 3, "D")
    y = y.mask(X["seen"].dt.month < 3, y.max())
    X.join(y).to_csv("t.csv", index=False)
    return X


@pytest.mark.parametrize(
    ("kind", "measure"), [("two classes", "auc"), ("number", "rmse")]
)
def test_the_report_stands_alone_and_agrees_with_the_scores(run, kind, measure):
    write_clinic(kind)
    facts, _ = run("fit t.csv --set max_rules=6 --report page.html --json")
    page = Page()
    assert all(link.startswith("data:") for link in page.links) and "svg" in page.tags
    assert {rule["condition"] for rule in facts["rule_table"]} <= set(page.texts)
    assert {"Scorecard", "Try a row", "What each column does"} <= set(page.texts)
    assert float(page.texts[page.texts.index("Rules") - 1]) == pytest.approx(
        facts[measure], 1e-3
    )
    if measure == "auc":
        start = page.texts.index("ill", page.texts.index("Confusion matrix")) + 2
        matrix = np.reshape(page.texts[start : start + 6], (2, 3))[:, 1:].astype(int)
        assert matrix.trace() / facts["tested_rows"] == pytest.approx(facts["accuracy"])


@pytest.mark.parametrize(
    ("options", "heading"),
    [
        ("--target age --lags 2", "The end of the series"),
        ("--learner ycs --trials 500 --set population_size=200", "Confusion matrix"),
    ],
)
def test_every_kind_of_model_has_a_report(run, options, heading):
    write_clinic("two classes")
    run(f"fit t.csv {options} --report page.html")
    assert heading in Page().texts


def test_a_model_that_found_nothing_says_so(run):
    Path("t.csv").write_text("x,y\n" + "1,a\n1,b\n" * 20)
    run("fit t.csv --report page.html")
    assert "better than a simple guess" in " ".join(Page().texts)


def test_users_text_stays_text(run):
    odd = ["</script><b>", "<!--", '"><b>', "{{7*7}}", "\x1b[2J"]
    pd.DataFrame({odd[0]: odd * 10, odd[2]: odd * 10}).to_csv("t.csv", index=False)
    run("fit t.csv --report page.html")
    page = Page()
    assert {*odd[:4], r"\x1b[2J"} <= set(page.texts) and "b" not in page.tags
    assert page.tags.count("script") == 2 and "\x1b" not in Path("page.html").read_text(
        "utf-8"
    )


def test_an_effect_is_the_mean_prediction_and_rules_recur():
    X, y = clinic("number")
    model = rn.RuleNetRegressor(max_rules=5, random_state=0).fit(X, y)
    effects = Effects(rules := model.rule_set(), X, [])
    panels = effects.panels(dict.fromkeys(X, 1))
    line = next(each for each in panels if each["title"] == "age")["chart"].traces[1]
    means = [model.predict(X.assign(age=age)).mean() for age in line.xs[::20]]
    assert line.ys[::20] == pytest.approx(means)
    ours, *others = (
        rules.edited(f"0 +0 always\n{text}")
        for text in (
            "1 +1 age > 50",
            "1 -2 age <= 53",
            "1 -1 age > 50",
            "1 +1 age > 85",
        )
    )
    assert [Effects(ours, X, []).recurrence([each])[1] for each in others] == [1, 0, 0]


@pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome")
@pytest.mark.parametrize("kind", ["two classes", "four classes", "number"])
def test_a_row_that_is_tried_gets_the_models_answer(run, kind, tmp_path):
    X = write_clinic(kind)[:40]
    facts, _ = run("fit t.csv --save model --report page.html --json")
    rules = rn.load("model").rule_set()

    def typed(cell, variable):
        if pd.isna(cell) or variable.categories is None:
            return "" if pd.isna(cell) else str(cell).removesuffix(" 00:00:00")
        is_named = cell in variable.categories
        return say_cell(variable.categories.index(cell), variable) if is_named else "?"

    rows = [
        {f"field{p}": typed(c, rules.variables[p]) for p, c in enumerate(row)}
        for row in X.itertuples(index=False)
    ]
    # The page's policy must allow its own script, so ours is allowed by a nonce.
    html = (
        Path("page.html")
        .read_text("utf-8")
        .replace("script-src", "script-src 'nonce-t'")
    )
    script = TYPING.replace("<script>", "<script nonce=t>") % json.dumps(rows)
    Path("page.html").write_text(html + script, "utf-8")
    flags = "--headless --no-sandbox --disable-background-networking --dump-dom"
    words = [
        BROWSER,
        *flags.split(),
        f"--user-data-dir={tmp_path}",
        Path("page.html").resolve().as_uri(),
    ]
    dump = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    answers, outcomes = zip(
        *json.loads(unescape(re.search("<body>(.*)</body>", dump, re.S)[1])),
        strict=True,
    )
    figures = [
        float(re.findall(r"-?[\d,]+\.?\d*", a)[-1].replace(",", "")) for a in answers
    ]
    if kind == "number":
        assert figures == pytest.approx(rules.predict(X), rel=1e-5)
        return
    assert all(label in a for label, a in zip(rules.predict(X), answers, strict=True))
    chances = rules.predict_proba(X)
    if kind == "two classes":
        chances = chances[:, [0]]
        flagged, found = map(
            int, re.search(r"flags (\d+).*finds (\d+)", outcomes[0]).groups()
        )
        assert found / flagged == pytest.approx(facts["precision"])
    assert figures == pytest.approx(100 * chances.max(axis=1), rel=0.006)
