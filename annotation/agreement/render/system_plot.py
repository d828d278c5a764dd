"""A comparison of systems as a plot: each mean with its interval, and a bar over those that cannot be told apart."""

import math
from typing import NamedTuple

from annotation.agreement.render import svg
from annotation.agreement.render.systems import origin_notice
from annotation.agreement.systems.model import Compared, Comparison
from annotation.agreement.systems.wording import number, sizes, title
from annotation.wording import clip

_TOP, _ROW, _BELOW = 64, 26, 72


class _Layout(NamedTuple):
    """Where a panel's parts stand, in pixels from its left edge, and how many characters its texts may have."""

    width: int
    axis_start: int
    axis_end: int
    figures_end: int
    first_bar: int
    name_length: int
    is_narrow: bool  # it has no room for headings, which the page around it then gives


_WIDE = _Layout(760, 210, 600, 660, 676, name_length=26, is_narrow=False)
_NARROW = _Layout(330, 120, 250, 304, 312, name_length=14, is_narrow=True)


def render_plot(comparison: Comparison) -> str:
    """An SVG with a panel for each question."""
    return svg.stacked(_WIDE.width, [_panel(compared, _WIDE) for compared in comparison.questions])


def render_one(compared: Compared, *, narrow: bool = False) -> str:
    """One question's panel. A `narrow` one fits a phone."""
    layout = _NARROW if narrow else _WIDE
    return svg.stacked(layout.width, [_panel(compared, layout)])


def _ticks(low: float, high: float) -> list[float]:
    """Three to seven round numbers that enclose the range."""
    if high - low < 1e-9 * max(abs(high), 1):
        low, high = low - 0.5, high + 0.5
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if (high - low) / (unit * times) <= 5.001)
    return [step * at for at in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _runs(compared: Compared) -> list[tuple[int, int]]:
    """The first and last place of each longest run of systems among which no two differ."""
    systems, runs = compared.systems, list[tuple[int, int]]()
    for first in range(len(systems)):
        last = first
        while last + 1 < len(systems) and {each.name for each in systems[first : last + 1]} <= set(
            systems[last + 1].tied_with
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def _panel(compared: Compared, layout: _Layout) -> tuple[int, str]:
    systems, top = compared.systems, 12 if layout.is_narrow else _TOP
    ends = [end for each in systems for end in (each.low, each.mean, each.high) if end is not None]
    ticks, bottom = _ticks(min(ends), max(ends)), top + _ROW * len(systems)

    def x(value: float) -> float:
        return layout.axis_start + (layout.axis_end - layout.axis_start) * (value - ticks[0]) / (ticks[-1] - ticks[0])

    def y(place: int) -> float:
        return top + _ROW * (place + 0.5)

    parts = []
    if not layout.is_narrow:
        parts.append(svg.text(16, 22, clip(title(compared), 90), 'font-weight="700"'))
        parts.append(svg.text(16, 42, f"{sizes(compared)}. {origin_notice(compared)}"))
    for tick in ticks:
        label = f"{100 * tick:z.6g}%" if compared.is_share else f"{tick:z,.8g}"
        parts.append(f'<path d="M{x(tick):.1f} {top}V{bottom}" stroke="#ddd"/>')
        if not layout.is_narrow or tick in (ticks[0], ticks[-1]):
            parts.append(svg.text(x(tick), bottom + 18, label, 'text-anchor="middle"'))
    for place, each in enumerate(systems):
        if each.low is not None and each.high is not None:
            parts.append(f'<path d="M{x(each.low):.1f} {y(place)}H{x(each.high):.1f}" stroke="#36c" stroke-width="2"/>')
        figure = number(each.mean, compared) + ("%" if compared.is_share else "")
        parts += [
            f'<circle cx="{x(each.mean):.1f}" cy="{y(place)}" r="4.5" fill="#36c"/>',
            svg.text(layout.axis_start - 14, y(place) + 4, clip(each.name, layout.name_length), 'text-anchor="end"'),
            svg.text(layout.figures_end, y(place) + 4, figure, 'text-anchor="end"'),
        ]
    runs = _runs(compared)
    gap = min(9, (layout.width - layout.first_bar - 8) / max(len(runs), 1))
    for at, (first, last) in enumerate(runs):
        line = f"M{layout.first_bar + gap * at:.1f} {y(first) - 6}V{y(last) + 6}"
        parts.append(f'<path d="{line}" stroke="#666" stroke-width="{gap / 3:.1f}"/>')
    legend = ["Lines are 95% intervals."]
    if runs:
        legend.append("A grey bar joins systems that cannot be told apart.")
    if layout.is_narrow:
        parts += [
            svg.text(8, bottom + 44 + 16 * at, one, 'fill="#555" font-size="12"') for at, one in enumerate(legend)
        ]
    else:
        parts.append(svg.text(16, bottom + 44, " ".join(legend), 'fill="#555"'))
    return bottom + _BELOW, "".join(parts)
