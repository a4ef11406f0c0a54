"""A run's ratios as an SVG bar chart, with one panel for each setting."""

import math
from html import escape

from .measure import Result
from .report import Run, ratio

LABELS, PANEL, GAP, TOP, LINE = 290, 280, 60, 96, 18
OCTAVES = (-1, 2)  # The axis runs from half as fast to four times as fast.
MET, MISSED, INK, RULE = "#2b7a78", "#c8553d", "#222222", "#cccccc"

# These compare Tilewright with itself, or are compile times, which are on another scale.
LEFT_OUT = ("compile", "cache", "build", "two-threads")


def position(left: float, value: float) -> float:
    low, high = OCTAVES
    return left + PANEL * (min(max(math.log2(value), low), high) - low) / (high - low)


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}"'
    return f'<text {place} fill="{INK}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}"/>'


def axis(left: float, title: str, bottom: float) -> list[str]:
    shapes = [text(left + PANEL / 2, TOP - 28, title, "middle", 13)]
    for octave in range(OCTAVES[0], OCTAVES[1] + 1):
        x = position(left, 2**octave)
        shapes += [upright(x, TOP - 4, bottom, RULE), text(x, TOP - 9, f"{2**octave:g}x", "middle")]
    return shapes


def bar(left: float, top: float, result: Result) -> list[str]:
    value, target = result.ratio or 1, result.row.target or 1
    begin, end = sorted([position(left, 1), position(left, value)])
    place = f'x="{begin:.1f}" y="{top + 3}" width="{end - begin:.1f}" height="{LINE - 6}"'
    mark = position(left, target)
    return [
        f'<rect {place} fill="{MET if value >= target else MISSED}"/>',
        upright(mark, top + 1, top + LINE - 1, INK),
        text(max(end, mark) + 5, top + 13, ratio(result), size=11),
    ]


def svg(run: Run) -> str:
    shown = [r for r in run.results if r.ratio and r.row.target]
    shown = [r for r in shown if r.row.group not in LEFT_OUT and r.row.label not in LEFT_OUT]
    names = list(dict.fromkeys(result.row.name for result in shown))
    settings = list(dict.fromkeys(result.setting for result in shown))
    bottom = TOP + LINE * len(names)
    shapes = [
        text(12, 24, f"Tilewright's speed over the fastest peer's, on {run.cpu}", size=15),
        text(12, 43, "Longer to the right is faster. A tick marks the target, and red a miss."),
    ]
    shapes += [text(LABELS - 14, TOP + LINE * i + 13, name, "end") for i, name in enumerate(names)]
    for column, setting in enumerate(settings):
        left = LABELS + column * (PANEL + GAP)
        shapes += axis(left, str(setting), bottom)
        for result in (r for r in shown if r.setting == setting):
            shapes += bar(left, TOP + LINE * names.index(result.row.name), result)
    size = f'width="{LABELS + max(1, len(settings)) * (PANEL + GAP)}" height="{bottom + 12}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
