"""No output replaces a file of another kind, and no signal loses a run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import rulenet as rn
from rulenet.cli.output import save_plot

LEARN = "learn mux6 --learner ycs --trials 2000 --set population_size=200"
TABLE = "x,y\n" + "1,a\n2,b\n" * 10


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TABLE)


@pytest.fixture
def interrupt(monkeypatch):
    """Send a signal, twice over, once a model has learned 1,000 more trials."""
    learn = rn.YCS.learn

    def interrupt(number):
        def send(_):
            try:
                os.kill(os.getpid(), number)
            finally:
                os.kill(os.getpid(), signal.SIGTERM)

        def watched(model, task, trials, **_):
            return learn(model, task, trials, callback=send, every=1000)

        monkeypatch.setattr(rn.YCS, "learn", watched)

    return interrupt


@pytest.mark.parametrize(
    ("line", "content"),
    [
        ("fit train.csv --save test.csv", TABLE),
        ("fit train.csv --report index.html", "<!DOCTYPE html><title>Mine</title>"),
        (f"{LEARN} --save notes", "mine"),
        (f"{LEARN} --plot paper.pdf", "%PDF-1.4\nabout Matplotlib"),
        (f"{LEARN} --plot logo.svg", "<?xml version='1.0'?><svg/>"),
    ],
)
def test_a_command_leaves_a_file_of_another_kind(run, line, content):
    (path := Path(line.split()[-1])).write_text(content)
    assert "would overwrite a file that is not" in run(line, 2)[1][0]
    assert path.read_text() == content


def test_save_replaces_only_a_model_or_an_empty_file():
    with pytest.raises(ValueError, match="not a model"):
        rn.YCS().save("train.csv")
    assert Path("train.csv").read_text() == TABLE
    Path("model").touch()
    for seed in range(20):  # The header's entries come in any order.
        rn.YCS(random_state=seed).save("model")
    assert rn.load("model").random_state == 19


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf", "jpg"])
def test_a_plot_replaces_a_plot(suffix):
    save_plot(Figure((1, 1)), path := Path(f"plot.{suffix}"))
    before = path.read_bytes()
    save_plot(Figure((2, 1)), path)
    assert path.read_bytes() != before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_each_signal_saves_the_run(run, interrupt, monkeypatch, number):
    monkeypatch.setattr("rulenet.cli.signals._leave_terminal", lambda: None)
    interrupt(number)
    run(f"{LEARN} --save model", 128 + number)
    assert rn.load("model").trials_ == 1000


def test_an_interrupted_run_replaces_only_the_model_that_it_went_on_from(
    run, interrupt
):
    run(f"{LEARN} --save m.rulenet")
    interrupt(signal.SIGINT)
    for name in "m.interrupted.rulenet", "m.interrupted-2.rulenet":
        assert name in run(f"{LEARN} --save m.rulenet", 130)[1][0]
        assert (rn.load(name).trials_, rn.load("m.rulenet").trials_) == (1000, 2000)
    run(f"{LEARN} --from m.rulenet --save m.rulenet", 130)
    assert rn.load("m.rulenet").trials_ == 3000


@pytest.mark.parametrize("module", ["typer", "numpy", "pandas"])
def test_ctrl_c_during_an_import_is_quiet(module):
    code = f"""if True:
        import os, sys
        sys.addaudithook(
            lambda event, a: event == "import" and a[0] == "{module}"
            and os.kill(os.getpid(), 2)
        )
        from rulenet.__main__ import run
        sys.exit(run())"""
    words = [sys.executable, "-c", code, "fit", "train.csv"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode in (130, -signal.SIGINT) and "Traceback" not in done.stderr


@pytest.mark.parametrize("path", ["absent/../train.csv", "link"])
def test_a_roundabout_path_replaces_no_other_kind_of_file(path):
    Path("link").symlink_to("train.csv")
    with pytest.raises(ValueError, match="not a model"):
        rn.XCS().save(path)
    assert Path("train.csv").read_text() == TABLE
