"""What all pictures have in common."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text


def literal(figure: Figure) -> Figure:
    """Keep a name with $ in it from being read as mathematics."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def lighten(axes: Axes) -> None:
    """Open the frame, and put a faint grid behind the data."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
