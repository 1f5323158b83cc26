"""The figures. Each cell is placed by the strides that its caption prints."""

from __future__ import annotations

from itertools import product
from typing import Callable, Sequence

from .svg import AMBER, BLUE, CELL_HEIGHT, CELL_WIDTH, FAINT, GREEN, GREY, Cell, Drawing

COLOURS = (BLUE, AMBER, GREEN)


def dense_strides(sizes: Sequence[int], order: Sequence[int]) -> list[int]:
    """`order` lists the axes from the slowest to the fastest."""
    strides = [0] * len(sizes)
    step = 1
    for axis in reversed(order):
        strides[axis] = step
        step *= sizes[axis]
    return strides


def memory_rows(
    drawing: Drawing,
    top: int,
    sizes: Sequence[int],
    orders: dict[str, Sequence[int]],
    cell: Callable[[tuple[int, ...]], Cell],
) -> None:
    """One strip of memory for each named order of the axes."""
    for name, order in orders.items():
        strides = dense_strides(sizes, order)
        placed = {
            sum(i * stride for i, stride in zip(index, strides)): cell(index)
            for index in product(*map(range, sizes))
        }
        drawing.heading(20, top + 13, name)
        drawing.text(20, top + 30, f"strides {strides}")
        drawing.grid(210, top, [[placed[offset] for offset in sorted(placed)]])
        top += CELL_HEIGHT + 16
    drawing.text(200, top + 2, "offset", "end", FAINT)
    drawing.offsets(210, top + 2, len(placed))


def images() -> Drawing:
    drawing = Drawing("One image in NCHW and in NHWC", 810, 270)

    def cell(index: tuple[int, ...]) -> Cell:
        _, channel, row, column = index
        return f"{'RGB'[channel]}{row}{column}", COLOURS[channel]

    drawing.heading(20, 68, "sizes [1, 3, 2, 2]")
    drawing.text(20, 85, "N, C, H, W in both layouts")
    for channel in range(3):
        left = 210 + channel * 4 * CELL_WIDTH
        drawing.text(left, 30, f"channel {channel}")
        drawing.grid(left, 40, [[cell((0, channel, h, w)) for w in range(2)] for h in range(2)])
    orders: dict[str, Sequence[int]] = {
        "packed (NCHW)": (0, 1, 2, 3),
        "channels_last (NHWC)": (0, 2, 3, 1),
    }
    memory_rows(drawing, 148, (1, 3, 2, 2), orders, cell)
    return drawing


def filters() -> Drawing:
    drawing = Drawing("One filter in four orders", 810, 280)
    drawing.heading(20, 28, "sizes [2, 3, 1, 2]")
    drawing.text(20, 45, "K, C, R, S in every layout")
    drawing.text(210, 28, "Filters A and B, of 3 channels and 1 by 2 taps.")
    drawing.text(210, 45, "B21 is filter B, channel 2, tap 1. The colour is the channel.")
    orders: dict[str, Sequence[int]] = {
        "packed (KCRS)": (0, 1, 2, 3),
        "channels_last (KRSC)": (0, 2, 3, 1),
        "hwio (RSCK)": (2, 3, 1, 0),
        "iohw (CKRS)": (1, 0, 2, 3),
    }
    memory_rows(
        drawing, 66, (2, 3, 1, 2), orders, lambda i: (f"{'AB'[i[0]]}{i[1]}{i[3]}", COLOURS[i[1]])
    )
    return drawing


def views() -> Drawing:
    drawing = Drawing("A transpose and a broadcast by strides", 700, 290)
    memory = [(letter, COLOURS[offset // 3]) for offset, letter in enumerate("abcdef")]
    drawing.heading(190, 56, "memory", "end")
    drawing.offsets(206, 27, len(memory))
    drawing.grid(206, 35, [memory])
    shapes = [
        ("as stored", [2, 3], [3, 1]),
        ("transposed", [3, 2], [1, 3]),
        ("first row, broadcast", [3, 3], [0, 1]),
    ]
    for place, (name, sizes, strides) in enumerate(shapes):
        middle = 120 + place * 230
        drawing.arrow((300 + place * 50, 72), (middle, 118))
        drawing.heading(middle, 140, name, "middle")
        drawing.text(middle, 158, f"sizes {sizes}, strides {strides}", "middle")
        rows = [
            [memory[row * strides[0] + column * strides[1]] for column in range(sizes[1])]
            for row in range(sizes[0])
        ]
        drawing.grid(middle - sizes[1] * CELL_WIDTH // 2, 172, rows)
    return drawing


def matmul_as_conv() -> Drawing:
    drawing = Drawing("A matmul as a 1x1 convolution", 760, 260)
    m, k, n = 2, 3, 4
    matrices = [
        (30, "a", m, k, "a [M, K]", "w [M, K, 1, 1]", "M filters of K channels"),
        (250, "b", k, n, "b [K, N]", "x [1, K, 1, N]", "K channels of N pixels"),
        (520, "c", m, n, "c [M, N]", "y [1, M, 1, N]", "M channels of N pixels"),
    ]
    for left, letter, height, width, matrix, tensor, meaning in matrices:
        middle = left + width * CELL_WIDTH // 2
        rows = [
            [
                (f"{letter}{i}{j}", {"a": COLOURS[j % k], "b": COLOURS[i], "c": GREY}[letter])
                for j in range(width)
            ]
            for i in range(height)
        ]
        drawing.heading(middle, 28, matrix, "middle")
        drawing.grid(left, 92 - height * CELL_HEIGHT // 2, rows)
        drawing.arrow((middle, 150), (middle, 182))
        drawing.heading(middle, 202, tensor, "middle")
        drawing.text(middle, 220, meaning, "middle")
    drawing.heading(212, 97, "times", "middle")
    drawing.heading(481, 97, "=", "middle")
    drawing.text(380, 247, "The same memory. Both sum over K, shown by colour.", "middle", FAINT)
    return drawing


def pieces() -> Drawing:
    drawing = Drawing("From tensor to variant pack", 830, 330)
    width, height, pitch, margin = 170, 58, 206, 20
    stages = [
        (
            "Describe: what to compute",
            BLUE,
            [
                ("Tensor", "type, sizes, strides, id"),
                ("Operation", "matmul, conv, pointwise"),
                ("OperationGraph", "operations, and a card"),
            ],
        ),
        (
            "Choose, once: how",
            AMBER,
            [
                ("Heuristics", "configs, best first"),
                ("EngineConfig", "an engine and its knobs"),
                ("ExecutionPlan", "kernel, workspace size"),
            ],
        ),
        (
            "Run, many times: on what",
            GREEN,
            [("VariantPack", "pointers and workspace"), ("execute", "on the handle's stream")],
        ),
    ]
    for row, (title, colour, boxes) in enumerate(stages):
        top = 24 + row * 110
        for line, words in enumerate(title.split(": ")):
            (drawing.text if line else drawing.heading)(margin, top + 25 + 18 * line, words)
        for column, (name, detail) in enumerate(boxes, 1):
            left = margin + column * pitch
            drawing.box(left, top, width, height, colour)
            drawing.heading(left + width // 2, top + 25, name, "middle")
            drawing.text(left + width // 2, top + 43, detail, "middle")
            if column > 1:
                drawing.arrow((left - pitch + width, top + height // 2), (left, top + height // 2))
        if row + 1 < len(stages):
            start, end, turn = left + width // 2, margin + pitch + width // 2, top + height + 24
            drawing.arrow((start, top + height), (start, turn), (end, turn), (end, top + 110))
    return drawing


def draw_all() -> dict[str, str]:
    """Each file's name and contents."""
    return {
        f"{figure.__name__}.svg": figure().svg()
        for figure in (pieces, images, filters, views, matmul_as_conv)
    }
