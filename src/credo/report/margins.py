"""Give each chart of a figure the margins that its labels need.

matplotlib's constrained layout solves for all of a figure's margins at once, in a time that grows
much faster than the number of charts. Here each chart has a fixed cell and one set of axes.
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import LayoutEngine
from matplotlib.transforms import Bbox

_PAD = 4 / 72  # in inches
_PASSES = 2  # since the ticks and their labels move when the axes do


def _fit(axes: Axes, cell: SubFigure) -> None:
    pad = _PAD * cell.dpi
    room = cell.bbox.padded(-pad).get_points()
    for title in cell.texts:
        title.set_y(1 - pad / cell.bbox.height)
        room[1, 1] -= title.get_window_extent().height + 2 * pad
    for _ in range(_PASSES):
        labelled = axes.get_tightbbox(for_layout_only=True) or axes.bbox
        corners = room + axes.bbox.get_points() - labelled.get_points()
        if (corners[0] < corners[1]).all():  # or the labels would leave no room for the axes
            axes.set_position(Bbox(cell.transSubfigure.inverted().transform(corners)))
    axes.set_in_layout(True)  # which set_position turns off, and bbox_inches="tight" relies on


class Margins(LayoutEngine):
    _adjust_compatible = False
    _colorbar_gridspec = False

    def execute(self, fig: Figure) -> None:
        for cell in fig.subfigs:
            for axes in cell.axes:
                _fit(axes, cell)
