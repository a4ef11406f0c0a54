"""Checks that the manual's C++ is code that the build compiles, and that its links lead somewhere.

Usage: check_docs.py SOURCE_DIR compile_commands.json
"""

import json
import re
import sys
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

FENCE = re.compile(r"^[ \t]*```(\S*)[^\n]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r'^#include [<"]([^>"]+)[>"]', re.MULTILINE)
LINK = re.compile(r'\]\(([^)\s]+)[^)]*\)|(?:src|href)="([^"]+)"|^\[[^\]]+\]: (\S+)', re.MULTILINE)


def unindented(text: str) -> str:
    """The text without the spaces at the ends of its lines."""
    return "\n".join(line.strip() for line in text.strip().splitlines())


def compiled_sources(root: Path, database: Path) -> list[str]:
    """The text of each of the project's files that the build compiles or includes."""
    folders = [root, *root.glob("*/include"), *root.glob("*/*/include")]
    waiting = [Path(entry["file"]) for entry in json.loads(database.read_text())]
    texts: dict[Path, str] = {}
    while waiting:
        path = waiting.pop().resolve()
        if path in texts or not path.is_file():
            continue
        texts[path] = path.read_text()
        for name in INCLUDE.findall(texts[path]):
            waiting += [folder / name for folder in (path.parent, *folders)]
    return [unindented(text) for text in texts.values()]


def prose(page: Path) -> str:
    """The page with its code blocks blanked, and every other line where it was."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ +(.+?) *$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def snippet_faults(page: Path, sources: list[str]) -> Iterator[tuple[int, str]]:
    """The line of each C++ block that no compiled file holds."""
    text = page.read_text()
    for block in FENCE.finditer(text):
        snippet = unindented(block[2])
        if block[1] in ("cpp", "c++") and not any(snippet in source for source in sources):
            yield text.count("\n", 0, block.start()) + 1, "no compiled file holds this snippet"


def link_faults(page: Path) -> Iterator[tuple[int, str]]:
    """The line of each relative link to a missing file or heading."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in LINK.finditer(text):
        written = link[1] or link[2] or link[3]
        url = urllib.parse.urlsplit(written)
        if url.scheme:
            continue
        target = page.parent / urllib.parse.unquote(url.path) if url.path else page
        has_anchor = bool(url.fragment) and target.suffix == ".md"
        if not target.exists() or (has_anchor and url.fragment not in anchors(target)):
            yield text.count("\n", 0, link.start()) + 1, f"the link to {written} leads nowhere"


def main() -> int:
    """Prints each fault, and returns the exit status."""
    root, database = (Path(argument) for argument in sys.argv[1:])
    sources = compiled_sources(root, database)
    pages = sorted([*root.glob("README.md"), *root.glob("docs/**/*.md")])
    faults = [
        f"{page.relative_to(root)}:{line}: {fault}"
        for page in pages
        for line, fault in (*snippet_faults(page, sources), *link_faults(page))
    ]
    print(*faults, f"{len(faults)} faults in {len(pages)} pages", sep="\n")
    return 1 if faults or not pages else 0


if __name__ == "__main__":
    sys.exit(main())
