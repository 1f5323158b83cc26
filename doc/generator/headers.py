"""Reads the public declarations of a header, relying on the layout that clang-format gives it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterator

from . import DocError

DETAIL = re.compile(r"^namespace ([\w:]*detail) \{$.*?^\}  // namespace \1$", re.M | re.S)
SCAFFOLDING = re.compile(r"^(#|namespace |\}  // namespace).*\n?", re.M)
FORWARD = re.compile(r"^(// .*\n)*(class|struct) \w+;.*\n", re.M)
EXPORT = "CUDNNKIT_API "
TYPE = re.compile(r"\s*(class|struct|enum class|enum) (\w+)[^;(]*\{")
ACCESS = re.compile(r"\s*(public|protected|private):$")
# Each setter has such a twin, which the reference describes once.
ON_TEMPORARY = re.compile(r"\) && \{")
NAME = re.compile(r"(operator[^\w\s(]+|\w+)\s*[({=]")


@dataclass
class Declaration:
    name: str
    is_type: bool
    text: str  # With its comment, and without private members or function bodies.


def code_of(line: str) -> str:
    return line.split("//")[0].rstrip()


def statements(lines: list[str]) -> Iterator[list[str]]:
    """Groups lines into declarations. Any line between them is a group of its own."""
    group: list[str] = []
    depth = 0
    for line in lines:
        group.append(line)
        code = code_of(line)
        depth += sum(map(code.count, "({")) - sum(map(code.count, ")}"))
        if depth == 0 and (code.endswith((";", "}")) or ACCESS.match(code) or not code):
            yield group
            group = []
    if group:
        raise DocError(f"cannot find the end of '{group[0].strip()}'")


def without_body(text: str) -> str:
    """Cuts a function definition at its initialisers or its body. Leaves anything else."""
    depth = 0
    for mark in re.finditer(r"[({)}]|\s:\s|//.*", text):
        if depth == 0 and mark[0].strip() in ("{", ":"):
            head = text[: mark.start()].rstrip()
            return head + ";" if re.search(r"\)[\w\s&]*$", head) else text
        depth += (mark[0] in "({") - (mark[0] in ")}")
    return text


def public_text(group: list[str]) -> str:
    kind = TYPE.match(group[0])
    if not kind:
        return without_body("\n".join(group))
    if kind[1].startswith("enum") or len(group) == 1:
        return "\n".join(group)
    public = kind[1] == "struct"
    kept = [group[0]]
    for member in statements(group[1:-1]):
        if access := ACCESS.match(member[0]):
            public = access[1] == "public"
        if public and not ON_TEMPORARY.search(" ".join(member)):
            kept.append(public_text(member))
    return "\n".join(kept).rstrip() + "\n" + group[-1]


def without_export(source: str) -> str:
    """Drops the export macro, and moves a function's further lines left to match."""

    def realign(function: re.Match[str]) -> str:
        return function[1].replace("\n" + " " * len(EXPORT), "\n")

    return re.sub(rf"^{EXPORT}([^;]*;)", realign, source, flags=re.M).replace(EXPORT, "")


def declarations(source: str) -> list[Declaration]:
    found = []
    comment: list[str] = []
    public = without_export(FORWARD.sub("", SCAFFOLDING.sub("", DETAIL.sub("", source))))
    for group in statements(public.splitlines()):
        if not code_of(group[0]):
            comment += [group[0]] if group[0].startswith("///") else []
            continue
        kind = TYPE.match(group[0])
        name = NAME.search(" ".join(map(code_of, group)))
        if not name:
            raise DocError(f"cannot find the name in '{group[0]}'")
        text = "\n".join([*comment, public_text(group)])
        found.append(Declaration(kind[2] if kind else name[1], bool(kind), text))
        comment = []
    return found


def remarks(source: str) -> list[str]:
    """The comments that speak of the whole header."""
    blocks = re.findall(r"(?:^// (?!NOLINT).*\n)+", FORWARD.sub("", DETAIL.sub("", source)), re.M)
    return [re.sub(r"^// ", "", block, flags=re.M).strip() for block in blocks]
