import json
import os
import signal
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def run_python():
    """Run code in a new interpreter, with more environment, and give its output."""

    def run(code, *arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-c", code, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        if done.returncode:
            pytest.fail((done.stdout + done.stderr)[-4000:], pytrace=False)
        return done.stdout

    return run


@pytest.fixture
def run(capsys):
    """Run a command, check its exit status, and give its output and its notes."""
    from rulenet.cli import main

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        notes = [note for note in err.splitlines() if "compiling" not in note]
        return json.loads(out) if "--json" in line and out else out, notes

    return run


def pytest_configure():
    # A shell's background job ignores Ctrl-C, as would all that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--spoiled", type=int, default=1000, help="model files to alter")
