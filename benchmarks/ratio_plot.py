"""Draws the ratios that speed.py measures."""

import math
from html import escape

LEFT, RIGHT, LINE = 330, 720, 18  # Pixels.
LARGEST = 32


def place(ratio: float) -> float:
    """Return the x of a ratio, on a logarithmic axis."""
    return LEFT + (RIGHT - LEFT) * math.log(min(max(ratio, 1), LARGEST), LARGEST)


def as_svg(rows: list[tuple[str, float, float]]) -> str:
    """Return a bar for each name and ratio, with a tick at its target."""
    height = LINE * (len(rows) + 3)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {RIGHT + 40} {height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="14">Times faster than DeePMD-kit. A tick marks the target.</text>',
    ]
    for power in range(LARGEST.bit_length()):
        x = place(2**power)
        parts += [
            f'<path d="M{x:.0f} {LINE + 6}V{height - LINE}" stroke="#ddd"/>',
            f'<text x="{x:.0f}" y="{height - 4}" text-anchor="middle">{2**power}</text>',
        ]
    for index, (name, ratio, target) in enumerate(rows):
        y = LINE * (index + 2)
        colour = "#2f7ebc" if ratio >= target else "#e08a2c"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{escape(name)}</text>',
            f'<path d="M{LEFT} {y}H{place(ratio):.0f}" stroke="{colour}" stroke-width="12"/>',
            f'<path d="M{place(target):.0f} {y - 8}v16" stroke="black" stroke-width="2"/>',
            f'<text x="{place(max(ratio, target)) + 5:.0f}" y="{y + 4}">{ratio:.1f}</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
