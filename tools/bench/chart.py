"""chart.py TABLES.md > CHART.svg: draws each row of the Markdown tables that have a `ratio`."""

import math
import re
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

ROW, LABELS, DECADE, TOP = 20, 430, 130, 40
ORIGIN = LABELS + DECADE // 2


def ratios(text: str) -> Iterator[tuple[str, float]]:
    column = None
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if not cells:
            column = None
        elif "ratio" in cells:
            column = cells.index("ratio")
        elif column is not None and (number := re.fullmatch(r"([\d.]+)x", cells[column])):
            yield cells[0].replace("`", ""), float(number[1])


def bar(index: int, label: str, ratio: float) -> str:
    y = TOP + index * ROW
    end = max(ORIGIN + DECADE * math.log10(max(ratio, 0.01)), LABELS)
    colour = "#2a7ab9" if ratio >= 1 else "#c8502d"
    return (
        f'<text x="{LABELS - 8}" y="{y + 14}" text-anchor="end">{escape(label)}</text>'
        f'<rect x="{min(ORIGIN, end):.0f}" y="{y + 3}" width="{abs(end - ORIGIN):.0f}" '
        f'height="{ROW - 6}" fill="{colour}"/>'
        f'<text x="{max(ORIGIN, end) + 5:.0f}" y="{y + 14}">{ratio:g}x</text>'
    )


def chart(rows: list[tuple[str, float]]) -> str:
    height = TOP + len(rows) * ROW + 10
    width = ORIGIN + int(DECADE * math.log10(max(10, *(ratio for _, ratio in rows)))) + 60
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            '<text x="12" y="22" font-size="14">Speed as a multiple of the peer (log scale)</text>',
            *(bar(index, *row) for index, row in enumerate(rows)),
            f'<path d="M{ORIGIN} {TOP}V{height - 10}" stroke="#222"/></svg>',
        ]
    )


if __name__ == "__main__":
    print(chart(list(ratios(Path(sys.argv[1]).read_text()))))
