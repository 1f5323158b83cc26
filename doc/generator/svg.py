"""The few shapes that the figures are made of."""

from __future__ import annotations

from html import escape
from typing import Sequence, Tuple

INK = "#1f2933"
FAINT = "#616e7c"
BLUE, AMBER, GREEN, GREY = "#cfe3f7", "#fde3b8", "#d3ecd0", "#eceff1"
CELL_WIDTH, CELL_HEIGHT = 48, 32

Cell = Tuple[str, str]  # Its label and its colour.


class Drawing:
    def __init__(self, title: str, width: int, height: int) -> None:
        # The background is opaque, so that the figure can be read on a dark page.
        self.parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
            f"<title>{escape(title)}</title>",
            '<marker id="tip" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
            f'<path d="M0 0L8 4L0 8z" fill="{INK}"/></marker>',
            f'<rect width="{width}" height="{height}" fill="white"/>',
        ]

    def text(self, x: int, y: int, text: str, anchor: str = "start", fill: str = INK) -> None:
        self.parts.append(
            f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}">{escape(text)}</text>'
        )

    def heading(self, x: int, y: int, text: str, anchor: str = "start") -> None:
        self.parts.append('<g font-weight="bold">')
        self.text(x, y, text, anchor)
        self.parts.append("</g>")

    def box(self, x: int, y: int, width: int, height: int, fill: str) -> None:
        self.parts.append(
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"'
            f' stroke="{FAINT}"/>'
        )

    def arrow(self, *points: tuple[int, int]) -> None:
        path = " ".join(f"{x},{y}" for x, y in points)
        self.parts.append(
            f'<polyline points="{path}" fill="none" stroke="{INK}" marker-end="url(#tip)"/>'
        )

    def grid(self, x: int, y: int, rows: Sequence[Sequence[Cell]]) -> None:
        for row, cells in enumerate(rows):
            for column, (label, colour) in enumerate(cells):
                left, top = x + column * CELL_WIDTH, y + row * CELL_HEIGHT
                self.box(left, top, CELL_WIDTH, CELL_HEIGHT, colour)
                self.text(left + CELL_WIDTH // 2, top + 21, label, "middle")

    def offsets(self, x: int, y: int, count: int) -> None:
        for offset in range(count):
            self.text(x + offset * CELL_WIDTH + CELL_WIDTH // 2, y, str(offset), "middle", FAINT)

    def svg(self) -> str:
        return "\n".join([*self.parts, "</svg>\n"])
