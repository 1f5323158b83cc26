"""Lists the symbols of a shared library that its public headers do not declare."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path


def declared_names(headers: Path) -> tuple[set[str], set[str]]:
    """The namespaces and defined classes, then the functions and variables."""
    text = "\n".join(path.read_text() for path in headers.rglob("*.hpp"))
    text = re.sub(r"//.*", "", text)
    scopes = set(
        re.findall(r"\b(?:class|struct)(?: CUDNNKIT_API)? (\w+)(?: : [^;{()]*|[^;{()<>]*)\{", text)
    )
    for namespace in re.findall(r"\bnamespace ([\w:]+) \{", text):
        scopes.update(namespace.split("::"))
    return scopes, set(re.findall(r"(\w+)\s*(?:\(|=|;)", text))


def qualified_name(symbol: str) -> list[str]:
    """Such as [cudnnkit, Graph, add], with no template arguments, parameters or return type."""
    symbol = re.sub(r"^(typeinfo name|typeinfo|vtable) for |\[abi:\w+\]", "", symbol)
    symbol = re.sub(r"\boperator\b.*", "operator", symbol)
    while (shorter := re.sub(r"<[^<>]*>", "", symbol)) != symbol:
        symbol = shorter
    return symbol.split("(")[0].split()[-1].replace("~", "").split("::")


def main() -> None:
    library, headers = sys.argv[1:]
    scopes, members = declared_names(Path(headers))
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
    symbols = {line.split(maxsplit=2)[2] for line in listing.splitlines()}

    def public(symbol: str) -> bool:
        *outer, last = qualified_name(symbol)
        known = last == "operator" or last in members or last in scopes
        return outer[:1] == ["cudnnkit"] and set(outer) <= scopes and known

    private = sorted(symbol for symbol in symbols if not public(symbol))
    if private or not symbols:
        sys.exit("\n  ".join([f"{len(private)} of {len(symbols)} are not public:", *private]))
    print(f"All {len(symbols)} exported symbols are public.")


if __name__ == "__main__":
    main()
