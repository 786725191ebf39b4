"""A run's times as an SVG picture: a panel for each step, and a bar for each system."""

import math
from collections.abc import Mapping
from xml.sax.saxutils import escape

import tpch
from report import STEPS, number
from steps import Outcome

COLUMNS = 3
PANEL_WIDTH = 310
LABEL_WIDTH = 125
BAR_WIDTH = 130
LINE_HEIGHT = 17
OWN_COLOUR = "#0b7285"
PEER_COLOUR = "#adb5bd"


def panel(step: str, outcomes: Mapping[str, Outcome]) -> list[str]:
    times = {name: seconds for name, outcome in outcomes.items() if (seconds := outcome.figure(step))}
    shapes = [f'<text y="{LINE_HEIGHT}" font-weight="bold">{escape(step)}</text>']
    for line, (name, seconds) in enumerate(sorted(times.items(), key=lambda item: item[1]), start=2):
        y = line * LINE_HEIGHT
        width = max(1, round(BAR_WIDTH * seconds / max(times.values())))
        colour = OWN_COLOUR if name.startswith("tarn") else PEER_COLOUR
        shapes.append(
            f'<text y="{y}">{escape(outcomes[name].title)}</text>'
            f'<rect x="{LABEL_WIDTH}" y="{y - 10}" width="{width}" height="12" fill="{colour}"/>'
            f'<text x="{LABEL_WIDTH + width + 4}" y="{y}">{number(seconds)}</text>'
        )
    return shapes


def svg(outcomes: Mapping[str, Outcome]) -> str:
    steps = (*STEPS, tpch.PLAIN)
    panel_height = (len(outcomes) + 2) * LINE_HEIGHT
    width, height = COLUMNS * PANEL_WIDTH + 12, math.ceil(len(steps) / COLUMNS) * panel_height + 30
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        'font-size="12" fill="#212529">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        '<text x="12" y="18">Seconds; shorter is better. Each panel has its own scale.</text>',
    ]
    for place, step in enumerate(steps):
        x, y = 12 + place % COLUMNS * PANEL_WIDTH, 26 + place // COLUMNS * panel_height
        lines += [f'<g transform="translate({x} {y})">', *panel(step, outcomes), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
