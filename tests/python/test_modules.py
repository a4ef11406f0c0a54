"""Loading, errors, options, and the tools."""

import html.parser
import os
import pickle
import unittest
from pathlib import Path

import numpy as np
from common import EXAMPLES, KERNELS, PackageTest, assert_close, random, swish_of

import tilewright as tw

FILL = """#include "value.hpp"
namespace tw = tilewright;
inline const auto fill = tw::kernel("fill", [](tw::Out<int> y) { tw::store(y(tw::all), value); });
TILEWRIGHT_EXPORT(fill);
"""


class Tags(html.parser.HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[str, dict[str, str | None]]] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((tag, dict(attrs)))


class Modules(PackageTest):
    def setUp(self) -> None:
        super().setUp()
        self.x, self.y = random(300, 77), np.zeros((300, 77), np.float32)

    def test_a_module_lists_its_kernels(self) -> None:
        module = tw.load(Path(os.environ["BUILD"]) / "lib/swish_module.so")
        self.assertEqual(list(module), ["swish"])
        self.assertIn("swish", dir(module))
        self.assertEqual(module["swish"].parameters[1][1:], ("Scalar", "f32"))
        module.swish(self.x, 1.5, self.y)
        assert_close(self.y, swish_of(self.x, 1.5))
        with self.assertRaisesRegex(AttributeError, "no kernel 'swash', only 'swish'"):
            module.swash(self.x)
        with self.refused("bad-argument", "only 'swish'"):
            module["swash"]
        with self.refused("bad-file", "absent.cpp", __file__):
            tw.load("absent.cpp")

    def test_text_compiles_and_two_versions_live_side_by_side(self) -> None:
        kernels = []
        for value in (1, 2):
            Path("value.hpp").write_text(f"constexpr int value = {value};")
            kernels.append(tw.compile(FILL).fill)
        y = np.zeros(2, np.int32)
        kernels[1](y[1:])
        kernels[0](y[:1])
        self.assertEqual(y.tolist(), [1, 2])
        self.assertRegex(kernels[0].dump("loops", y), r"text-\w+\.cpp:3: inline const auto fill")

    def test_the_compilers_message(self) -> None:
        with self.refused("compile-error", "nowhere", "error: ") as caught:
            tw.compile("\nint number = nowhere;\n")
        self.assertEqual(caught.exception.line, 2)
        self.assertRegex(caught.exception.file, r"^text-\w+\.cpp$")

    def test_a_static_that_throws_fails_only_its_load(self) -> None:
        with self.refused("bad-file", "absent.npy") as caught:
            tw.compile(
                (EXAMPLES / "swish.cpp").read_text() + 'auto weights = tw::load_npy("absent.npy");'
            )
        self.assertEqual(caught.exception.line, 12)

    def test_a_mistake_in_a_kernel_names_its_line(self) -> None:
        module = tw.load(KERNELS)
        with self.refused("partition-limit", "300") as caught:
            module.too_tall(self.x, self.y)
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.code, error.file), ("partition-limit", str(KERNELS)))
        self.assertIn("The line at fault", KERNELS.read_text().splitlines()[error.line - 1])
        with self.assertRaisesRegex(RuntimeError, "the lambda's own"):
            module.throws(self.y)
        module.too_tall.with_options(target="cpu")(self.x, self.y)
        np.testing.assert_array_equal(self.y, self.x)

    def test_options_and_settings(self) -> None:
        arguments = (self.x, 1.5, self.y)
        self.assertIn(".4s", self.swish.with_options(isa="neon").dump("assembly", *arguments))
        with self.refused("nan-found", "swish.cpp"):
            self.swish.with_options(engine="interpreter").with_options(stop_at_nan=True)(
                np.full((1, 1), np.inf, np.float32), 0, self.y[:1, :1]
            )
        with self.refused("bad-argument", "avx2", __file__):
            self.swish.with_options(isa="mmx")
        softmax = tw.load(EXAMPLES / "softmax.cpp").softmax
        self.assertIn("40, 77]", softmax.with_settings(rows=40).dump("graph", self.x, self.y))
        with self.refused("bad-argument", "columns"):
            softmax.with_settings(columns=1)

    def test_dumps_and_timing(self) -> None:
        arguments = (self.x, 1.5, self.y)
        self.assertIn("swish.cpp:8: tw::store", self.swish.dump("loops", *arguments))
        self.assertRegex(self.swish.dump_after("vectorise", *arguments), r"f32x\d")
        with self.refused("bad-argument", "assembly"):
            self.swish.dump("ast", *arguments)
        self.assertEqual(self.swish.warnings(*arguments), [])
        wide = np.empty((1, 47_000), np.float32)
        (warning,) = tw.load(KERNELS).too_tall.warnings(wide, wide.copy())
        self.assertRegex(warning, r"kernels.cpp:\d+: sbuf-")

        timed = self.swish.with_options(threads=1).bench(*arguments, seconds=0.01)
        self.assertRegex(str(timed), r"^swish: .* on 1 thread\n")
        self.assertAlmostEqual(
            timed.gbytes_per_second * timed.median_seconds * 1e9, 2 * 300 * 77 * 4
        )
        compared = self.swish.compare(self.swish, *arguments, seconds=0.01)
        self.assertIn(f"{compared.speedup:.3f}", str(compared))
        with self.refused("bad-argument", "seconds"):
            self.swish.bench(*arguments, seconds=float("nan"))
        self.assertFalse(self.y.any())

    def test_a_report_shows_itself_inline(self) -> None:
        report = self.swish.report(self.x, 1.5, self.y, seconds=0.01)
        ((tag, attributes),) = Tags(report._repr_html_()).found
        self.assertEqual((tag, attributes["srcdoc"]), ("iframe", report.html))
        self.assertIn("tw::sigmoid", report.html)
        report.save("page.html")
        self.assertEqual(Path("page.html").read_text(), report.html)
        with self.refused("bad-file", "absent"):
            report.save("absent/page.html")

    def test_the_stencil_of_the_examples(self) -> None:
        tw.load(EXAMPLES / "heat.cpp").heat(self.x, self.y)
        p = np.pad(self.x, 1, "edge")
        assert_close(self.y, (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) / 4)


if __name__ == "__main__":
    unittest.main()
