"""The mazes of the literature, a text file each. Listing them loads nothing heavy."""

from pathlib import Path

FOLDER = Path(__file__).parent
MAX_STEPS = 50


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.txt"))
