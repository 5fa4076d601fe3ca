"""What is said of a network rule is true."""

import re

import numpy as np
import pandas as pd
import pytest
from networks import NO_MATCH, every_row, expected_matches, model_of

import rulenet as rn


@pytest.fixture(scope="module")
def evolved():
    """A model, all inputs by name, and the reference's answers to them."""
    model = rn.RBNLCS(population_size=150, cycles=20, random_state=1)
    model.learn(rn.Multiplexer(11), 1500)
    inputs = pd.DataFrame(every_row(11), columns=model.schema_.names)
    return model, inputs, expected_matches(model, inputs, cycles=20).T


def where(inputs, text):
    return inputs.eval(text.replace(" = ", " == ")).to_numpy()


def percent(text):
    return pytest.approx(float(text) / 100, rel=0.006)


def check_claim(claim, inputs, answers):
    """Give the action, its inputs, and the inputs that pass the claim's tests."""
    pattern = r"(\d) on (\S+)% of inputs(?:, (exactly|only) where (.+))?"
    action, share, extent, tests = re.fullmatch(pattern, claim).groups()
    inside = answers == int(action)
    passing = where(inputs, tests) if tests else np.ones(len(inputs), bool)
    assert inside.mean() == percent(share)
    assert passing[inside].all()
    assert not tests or (extent == "exactly") == (passing == inside).all()
    return int(action), inside, passing


def test_the_text_column_is_true(evolved):
    model, inputs, answers = evolved
    texts = model.rules()["text"]
    for text, own in zip(texts, answers, strict=True):
        claims = [] if text == "matches none of the inputs" else text.split("; ")
        actions = {check_claim(claim, inputs, own)[0] for claim in claims}
        assert actions == set(own) - {NO_MATCH}
    assert texts.str.contains("exactly").any()
    assert texts.str.contains("only").any()


def test_describe_is_true(evolved):
    model, inputs, answers = evolved
    accounts = re.split(r"\nRule .*\n", model.describe(40).rpartition("\n...")[0])[1:]
    regions = 0
    for account, own in zip(accounts, answers[:40], strict=True):
        first, *lines = map(str.strip, account.splitlines())
        if not lines:
            assert (own == NO_MATCH).all()
            continue
        flipped = (own[np.arange(len(own)) ^ 1 << bit] for bit in range(11))
        names = inputs.columns[[(other != own).any() for other in flipped]]
        listed = ", ".join(names) or "no input"
        assert first == f"depends on {listed} ({len(names)} of 11)"
        for line in lines:
            if line.startswith("advocates "):
                claim = line.removeprefix("advocates ")
                _, inside, passing = check_claim(claim, inputs, own)
                left = inside
                continue
            pattern = r"(?:(?:there, |or )?if (.+)|or in smaller regions) \((\S+)%\)"
            tests, share = re.fullmatch(pattern, line).groups()
            region = passing & where(inputs, tests) if tests else left
            assert inside[region].all()
            assert (left & region).sum() / inside.sum() == percent(share)
            left, regions = left & ~region, regions + 1
    assert regions > 20


def test_text_from_a_sample_says_so():
    text = model_of(["01 " * 16]).rules()["text"][0]
    assert "of 4,096 sampled inputs" in text


def test_exactly_is_not_claimed_from_a_sample():
    """This rule matches where any 18 of 20 inputs agree, which no one region says."""
    text = model_of(["01 " * 20], agreement=0.9).rules()["text"][0]
    assert "exactly" not in text
    assert "only" not in text
