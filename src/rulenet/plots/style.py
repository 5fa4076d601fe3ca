"""What all pictures have in common."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from rulenet.ruleset.escaping import escaped


def literal(figure: Figure) -> Figure:
    """Keep users' text as text: $ is no mathematics, and ESC would spoil an SVG."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(
            axis.get_major_locator(), FixedLocator
        ):  # It relabels as it draws.
            axis.set_ticklabels([_shown(t.get_text()) for t in axis.get_ticklabels()])
    for text in figure.findobj(Text):
        text.set_parse_math(False)
        text.set_text(_shown(text.get_text()))
    return figure


def _shown(text: str) -> str:
    return "\n".join(map(escaped, text.split("\n")))


def lighten(axes: Axes) -> None:
    """Open the frame, and put a faint grid behind the data."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
