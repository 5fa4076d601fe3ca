"""A save that the system itself stops halfway, at a limit on the size of files."""

import signal
import subprocess
import sys

import pytest

import rulenet as rn

SAVE = """
import resource, signal, sys
import rulenet as rn

model = rn.YCS(random_state=2)
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
model.save(sys.argv[1])
"""


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "out of room"])
def test_the_old_file_is_intact(tmp_path, is_killed):
    rn.YCS(random_state=1).save(path := tmp_path / "model")
    before, answer = path.read_bytes(), "SIG_DFL" if is_killed else "SIG_IGN"
    words = [sys.executable, "-B", "-c", SAVE, path, answer]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    drafts = [draft.stat().st_size for draft in tmp_path.glob(".*")]
    if is_killed:
        assert (done.returncode, drafts) == (-signal.SIGXFSZ, [100])
    else:
        assert f"File too large: '{path}'" in done.stderr and not drafts
    assert path.read_bytes() == before
