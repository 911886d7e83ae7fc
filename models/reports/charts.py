"""Charts as plain plotly.js figures.

plotly.js reads tags and links in its labels, so `figure` escapes every string it is given: a batch called
`<b>` stays text. A label therefore cannot hold markup; a newline breaks its line.
"""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from models.language import tr
from models.reports.labels import folded, shortened
from models.spectrum import Floats

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY, GRID = "#1b2430", "#7d8896", "#e8ebef"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
SMALL_TYPE = {"size": 11, "color": INK}

MOST_POINTS = 1200  # more than a chart is wide in pixels
DIGITS = 5  # of a series' range: finer than any screen, and a third the size of full precision
MOST_NAMES = 80  # that can be told apart along an axis, in small type
MOST_LARGE_NAMES = 30
PLAIN_NUMBERS = {"exponentformat": "none"}  # plotly would write 20k and 50μ


def figure(traces: Iterable[Trace], *, x: str = "", y: str = "", height: int = 320, **layout: Any) -> Figure:
    """A chart ready for JSON. `x` and `y` name the axes, and `layout` adds to plotly's layout."""
    axis = {"gridcolor": GRID, "linecolor": GREY, "zeroline": False, "automargin": True, "ticklabelstandoff": 3}
    axis |= PLAIN_NUMBERS | {"hoverformat": ".4~r", "ticklabeloverflow": "allow"}
    legend = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"}
    defaults: dict[str, Any] = {
        "height": height,
        "margin": {"l": 50, "r": 12, "t": 12, "b": 42},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": COLOURS,
        "hovermode": "closest",
        "legend": legend | {"maxheight": 10 * height},  # past which it would scroll, as paper cannot
        "xaxis": axis | {"title": {"text": folded(x), "standoff": 8}},
        "yaxis": axis | {"title": {"text": folded(y), "standoff": 8}},
    }
    for key, value in layout.items():
        defaults[key] = defaults.get(key, {}) | value if isinstance(value, dict) else value
    return {"data": _plain(list(traces)), "layout": _plain(defaults)}


def line(
    x: ArrayLike,
    y: ArrayLike,
    name: str = "",
    colour: str = BLUE,
    *,
    width: float = 2,
    dash: str = "solid",
    **more: Any,
) -> Trace:
    """A line, broken wherever `y` is not a number. Only a named trace enters the legend."""
    rows = thinned(np.asarray(y, dtype=float))
    style = {"color": colour, "width": width, "dash": dash}
    return _trace(np.asarray(x)[rows], np.asarray(y, dtype=float)[rows], name) | {"mode": "lines", "line": style} | more


def points(
    x: ArrayLike,
    y: ArrayLike,
    name: str = "",
    colour: str = BLUE,
    *,
    symbol: str | Sequence[str] = "circle",
    size: float = 6,
    **more: Any,
) -> Trace:
    marker = {"color": colour, "symbol": symbol, "size": size}
    return _trace(x, y, name) | {"mode": "markers", "marker": marker} | more


def bars(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE, **more: Any) -> Trace:
    return _trace(x, y, name) | {"type": "bar", "marker": {"color": colour}} | more


def band(x: Floats, low: Floats, high: Floats, name: str = "", colour: str = BLUE) -> Trace:
    """The area between two lines, broken wherever they are not numbers."""
    rows = thinned(high)
    outline_x: list[float] = []
    outline_y: list[float] = []
    for piece in np.split(rows, np.flatnonzero(~np.isfinite(high[rows]))):
        run = piece[np.isfinite(high[piece])]
        if len(run):
            outline_x += [*x[run], *x[run[::-1]], math.nan]
            outline_y += [*high[run], *low[run[::-1]], math.nan]
    look = {"mode": "none", "fill": "toself", "fillcolor": f"{colour}30", "hoverinfo": "skip"}
    return _trace(np.array(outline_x), np.array(outline_y), name) | look


def span(start: float, stop: float, name: str = "", colour: str = GREEN, opacity: float = 0.16) -> dict[str, Any]:
    """A shaded stretch of the x axis, for a layout's `shapes`."""
    place = {"type": "rect", "x0": start, "x1": stop, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    look = {"fillcolor": colour, "opacity": opacity, "line": {"width": 0}}
    return place | look | {"name": name, "showlegend": bool(name)}


def rule(y: float, name: str = "", side: Literal["left", "right"] = "left") -> dict[str, Any]:
    """A dashed line across the chart, for a layout's `shapes`."""
    label = {"text": name, "font": SMALL_TYPE, "xanchor": side, "yanchor": "bottom"}
    label["textposition"] = "start" if side == "left" else "end"
    place = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return place | {"line": {"color": GREY, "width": 1.2, "dash": "5px,4px"}, "label": label}


def named_axis(names: Sequence[str], most: int = MOST_NAMES) -> dict[str, Any]:
    """An axis with a name at 0, 1, 2 and so on. A category axis would merge two things of the same name.

    Names stand upright if they cannot lie side by side. Slanted, the last of them would run off the chart.
    """
    places = range(0, len(names), math.ceil(len(names) / most) or 1)
    return {
        "range": [-0.6, len(names) - 0.4],
        "tickvals": places,
        "ticktext": [shortened(names[place]) for place in places],
        "tickfont": {"size": 12 if len(places) <= MOST_LARGE_NAMES else 9},
        "autotickangles": [0, -90],
        "showgrid": False,
    }


def group_style(number: int) -> dict[str, Any]:
    """Colour and symbol for the `points` of one of many groups. No pair repeats within 42."""
    return {"colour": COLOURS[number % len(COLOURS)], "symbol": SYMBOLS[number % len(SYMBOLS)]}


def thinned(values: Floats, most: int = MOST_POINTS) -> NDArray[np.intp]:
    """Rows that draw the same line: the ends, and each stretch's lowest, highest and first missing value."""
    if len(values) <= most:
        return np.arange(len(values))
    stretch = math.ceil(3 * len(values) / most)
    stretches = np.pad(values, (0, -len(values) % stretch), mode="edge").reshape(-1, stretch)
    known = np.isfinite(stretches)
    picks = [
        np.where(known, stretches, np.inf).argmin(1),
        np.where(known, stretches, -np.inf).argmax(1),
        known.argmin(1),
    ]
    rows = np.array(picks) + stretch * np.arange(len(stretches))
    return np.unique(np.r_[0, rows.ravel(), len(values) - 1])


def with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name


def axis_title(axis: Floats) -> str:
    """Files do not give the axis's unit. Only one that starts in the ultraviolet is surely in nm."""
    return tr("Wavelength (nm)") if 150 <= axis[0] < 400 and axis[-1] <= 1200 else tr("Wavelength or wavenumber")


def absorbance_scale(absorbance: Floats) -> dict[str, Any]:
    """A y axis for spectra. Solvent drives the far ultraviolet so high that it would flatten the bands that matter."""
    known = absorbance[np.isfinite(absorbance)]
    if not len(known):
        return {}
    bottom, top = known.min(), known.min() + 1.5 * (np.quantile(known, 0.98) - known.min())
    return {"range": [bottom, top]} if bottom < top < known.max() else {}


def _trace(x: ArrayLike, y: ArrayLike, name: str) -> Trace:
    return {"x": x, "y": y, "name": folded(name), "showlegend": bool(name)}


def _plain(value: Any) -> Any:
    """What JSON can hold, with text escaped and null in place of numbers that are not finite."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        known = np.isfinite(value)
        extent = float(np.ptp(value[known]) or np.abs(value[known]).max()) if known.any() else 0
        rounded = np.round(value, DIGITS - math.ceil(math.log10(extent))) if 1e-30 < extent < 1e30 else value
        return np.where(known, rounded.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    return None if isinstance(value, float) and not math.isfinite(value) else value
