import csv
import math

import pandas as pd
import pytest

from rulenet.experiments.papers import bull
from rulenet.experiments.papers.claims import Claim, about, judge, write_claims
from rulenet.experiments.studies.folder import Folder
from rulenet.systems.ycs import RBNLCS
from rulenet.tasks.boolean.functions import Multiplexer


@pytest.mark.parametrize(
    ("ours", "shown", "verdict"),
    [
        (1708.2, "1,708", "reproduced"),
        (1199, "1,199", "not reproduced"),
        (1801, "1,801", "not reproduced"),
        (math.nan, "none", "not reproduced"),
    ],
)
def test_a_verdict_follows_from_the_tolerance(ours, shown, verdict):
    check = f"{shown} must be from 1,200 to 1,800"
    expected = Claim("rules", "about 1,500", shown, verdict, check)
    assert judge("rules", about(1500), ours) == expected


def test_the_table_has_no_variants_and_a_bar_does_not_split_its_cells(tmp_path):
    claim = Claim("|A|", "b", "c", "d", "e")
    write_claims([claim, claim.as_variant()], Folder(tmp_path))
    assert pd.read_csv(tmp_path / "claims.csv")["kind"].tolist() == ["paper", "variant"]
    (row,) = (tmp_path / "claims.md").read_text().splitlines()[2:]
    assert row.split() == [r"|", r"\|A\|", r"|", r"b", r"|", r"c", r"|", r"d", r"|"]


@pytest.mark.parametrize("k", range(1, 7))
def test_the_theory_is_where_its_equation_settles(k):
    share = 0.5
    for _ in range(10_000):
        share = (1 - (1 - share) ** k) / 2
    assert bull.settled_activity(k) == pytest.approx(share, abs=1e-3)


def test_a_short_reproduction_writes_what_it_measured(tmp_path):
    out = tmp_path / "new" / "folder"
    claims = bull.reproduce(out, seeds=2, workers=1, scale=0.005)
    assert {path.name for path in out.iterdir()} >= set(bull.FILES)
    with (out / "claims.csv").open(encoding="utf-8", newline="") as file:
        assert [Claim(**row) for row in csv.DictReader(file)] == claims

    verdicts = {claim.claim: claim.verdict for claim in claims}
    assert verdicts["11 bits: accuracy by trial 150"].startswith("not reproduced")
    activity = pd.read_csv(out / "figure1.csv").iloc[-1]
    for k, theory in (3, 0.382), (4, 0.456), (5, 0.481):
        assert activity[f"K={k}"] == pytest.approx(theory, abs=0.02)
        claim = f"Share of nodes that keep changing, with K = {k}"
        assert verdicts[claim].startswith("reproduced")

    first, second = (
        RBNLCS.preset("bull-2008", random_state=seed)
        .learn(Multiplexer(11), 300)
        .history_
        for seed in range(2)
    )
    curve = pd.read_csv(out / "figure2.csv").query("bits == 11").drop(columns="bits")
    assert curve.to_numpy() == pytest.approx((first + second).to_numpy() / 2)

    next(out.glob("runs/0-*")).unlink()
    calls = []
    again = bull.reproduce(
        out, seeds=2, workers=1, scale=0.005, progress=lambda *call: calls.append(call)
    )
    assert (again, calls) == (claims, [(11, 12), (12, 12)])


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("file", {}, "it is not a folder"),
        ("file/below", {}, "cannot make the folder"),
        (".", {}, "holds files that are no study's"),
        ("new", {"seeds": 0}, "seeds must be"),
        ("new", {"workers": 0}, "workers must be"),
        ("new", {"scale": 0}, "scale must be"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, out, options, cause):
    (tmp_path / "file").touch()
    (tmp_path / "claims.md").mkdir()
    with pytest.raises((OSError, ValueError), match=cause):
        bull.reproduce(
            tmp_path / out, progress=lambda *_: pytest.fail("work began"), **options
        )
    assert not (tmp_path / "new").exists()
