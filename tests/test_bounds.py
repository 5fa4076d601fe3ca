"""Bounds checks are set when Numba is imported, so they need a process of their own."""

from pathlib import Path


def test_random_settings_with_bounds_checks(run_python):
    file = Path(__file__).with_name("random_settings.py")
    code = (
        "import pytest, sys; sys.exit(pytest.main([sys.argv[1], '-n0', '--tb=short']))"
    )
    assert " passed" in run_python(code, file, NUMBA_BOUNDSCHECK=1)
