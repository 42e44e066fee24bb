"""Checks that the public interface still holds every line of scripts/abi.txt: exported symbols,
their prototypes, types, enum values and struct layouts, and the command's flags."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BASELINE = ROOT / "scripts" / "abi.txt"


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def members(record: Any) -> Iterator[str]:
    """In order. A nested struct or union comes before the member that has its type."""
    for node in record["inner"]:
        if node["kind"] == "RecordDecl" and "inner" in node:
            yield f"{node['tagUsed']} {{{'; '.join(members(node))}}}"
        elif node["kind"] == "FieldDecl":
            kind = re.sub(r"\(unnamed [^)]*\)", "(above)", node["type"]["qualType"])
            yield f"{node.get('name', '')}: {kind}"


def layout(record: Any) -> Iterator[str]:
    listed = list(members(record))
    for position, member in enumerate(listed):
        yield f"struct {record['name']} member {position}, {member}"
    # Only a struct that starts with its own size can gain members.
    if listed[0] != "size: size_t":
        yield f"struct {record['name']} ends after {len(listed)} members"


def enumerators(enum: Any) -> Iterator[str]:
    value = -1
    for constant in enum["inner"]:
        if constant["kind"] == "EnumConstantDecl":
            given = [node["value"] for node in constant.get("inner", []) if "value" in node]
            value = int(given[0]) if given else value + 1
            if constant["name"].startswith("TFK_"):
                yield f"constant {constant['name']} = {value}"


def declarations() -> Iterator[str]:
    headers = sorted((ROOT / "include" / "tunefork").glob("*.h"))
    clang = shutil.which("clang-14") or "clang"
    flags = ["-fsyntax-only", "-Xclang", "-ast-dump=json", f"-I{ROOT / 'include'}", "-xc", "-"]
    source = "".join(f"#include <tunefork/{header.name}>\n" for header in headers)
    for node in json.loads(output_of(clang, *flags, given=source))["inner"]:
        kind, name = node["kind"], node.get("name", "")
        if kind == "EnumDecl":
            yield from enumerators(node)
        elif not name.startswith("tfk_"):
            continue
        elif kind == "FunctionDecl":
            yield f"function {name}: {node['type']['qualType']}"
        elif kind == "TypedefDecl":
            yield f"type {name}: {node['type']['qualType']}"
        elif node.get("completeDefinition"):
            yield from layout(node)


def symbols(library: Path) -> Iterator[str]:
    for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines():
        yield f"symbol {library.stem} {line.split()[-1]}"


def flags(tunefork: Path) -> Iterator[str]:
    for command in re.findall(r"^  ([a-z]+) ", output_of(tunefork, "--help"), re.MULTILINE):
        text = output_of(tunefork, command, "--help")
        for flag, value in re.findall(r"^  (--\S+) (\S*)", text, re.MULTILINE):
            yield f"flag {command} {flag}{' VALUE' if value else ''}"


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder")
    parser.add_argument("--extend", action="store_true", help="promise what is new as well")
    arguments = parser.parse_args()

    libraries = sorted((arguments.build / "lib").glob("libtunefork*.so"))
    current = {*declarations(), *flags(arguments.build / "bin" / "tunefork")}
    current.update(*map(symbols, libraries))
    promised = set(BASELINE.read_text().splitlines())
    broken = promised - current
    if all(library.stem != "libtunefork_mpi" for library in libraries):
        broken = {line for line in broken if not line.startswith("symbol libtunefork_mpi ")}
    if broken:
        return "\n  ".join(["These promises are changed or gone:", *sorted(broken)])
    if arguments.extend:
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(promised | current)))
    elif new := current - promised:
        print(f"{len(new)} additions are not promised yet; run scripts/checks/abi --extend")
    return None


if __name__ == "__main__":
    sys.exit(main())
