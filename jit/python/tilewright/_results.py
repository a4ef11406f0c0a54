"""What timing a kernel gives."""

import html
import json
import os
from dataclasses import dataclass
from typing import Any

from tilewright import _core
from tilewright._errors import Error


@dataclass(frozen=True, repr=False)
class _Measurement:
    text: str
    """What `tilewright bench` prints."""
    figures: dict[str, Any]
    """What `tilewright bench --json` prints."""

    def __repr__(self) -> str:
        return self.text


def parse_measurement(text: bytes, figures: bytes) -> tuple[str, dict[str, Any]]:
    """The fields of a measurement, from the extension's bytes."""
    return text.decode(errors="replace").rstrip("\n"), json.loads(figures)


class Benchmark(_Measurement):
    """The time of one call. It prints as a few lines, and `figures` has every number."""

    @property
    def median_seconds(self) -> float:
        """The figure to quote."""
        return float(self.figures["median_seconds"])

    @property
    def gflops(self) -> float:
        """The rate of arithmetic, at the median."""
        return float(self.figures["gflops"])

    @property
    def gbytes_per_second(self) -> float:
        """The rate at which arguments are read and written, at the median."""
        return float(self.figures["gbytes_per_second"])


class Comparison(_Measurement):
    """Two kernels, timed in turns."""

    @property
    def speedup(self) -> float:
        """The first's time over the second's: above 1, the second wins."""
        return float(self.figures["speedup"])


@dataclass(frozen=True, repr=False)
class Report:
    """A page that shows what a kernel became. A notebook shows it inline."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page, which needs no other file. `path` is replaced whole or not at all."""
        name = os.fsencode(path)
        if b"\0" in name:
            raise Error("bad-argument", "a path cannot hold a zero byte")
        _core.write_file(name, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts" '
            'title="Tilewright report" style="width: 100%; height: 800px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return "<tilewright.Report: show it in a notebook, or save() it>"
