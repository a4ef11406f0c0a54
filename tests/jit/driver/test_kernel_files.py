"""The commands on kernel files and built modules."""

import json
import os
import re
import shutil
import unittest
from pathlib import Path

import numpy as np
from program import ProgramTest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples/kernel_files"
SWISH = (EXAMPLES / "swish.cpp").read_text()
SIGNATURE = "swish(In<f32> x, Scalar<f32> beta, Out<f32> y)"
SEVERAL = """#include <tilewright/tilewright.hpp>
namespace tw = tilewright;
namespace mine {
const auto step = tw::kernel("a step", [](tw::InOut<int> counts, tw::Scalar<std::int8_t> by,
                                          tw::Out<float> half) {  // With, a comma.
  tw::Tile t = tw::load(counts(tw::all)) + tw::cast<int>(by);
  tw::store(counts(tw::all), t);
  tw::store(half(tw::all), tw::cast<float>(t) / 2);
});
}
TILEWRIGHT_EXPORT(mine::step);
void subtract(tw::In<float> a, tw::In<float> b, tw::Out<float> y) {
  tw::store(y(), tw::load(a()) - tw::load(b()));
}
TILEWRIGHT_EXPORT(tw::kernel("minus", subtract, {.target = tw::Target::cpu()}));
"""


def swish(x: np.ndarray, beta: float) -> np.ndarray:
    return x / (1 + np.exp(-beta * x.astype(np.float64)))


class KernelFiles(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        # These keep their paths from one test to the next, so each is built once.
        os.symlink(EXAMPLES, "examples")
        shutil.copy(os.environ["MODULE"], "swish.so")
        self.x = np.random.default_rng(0).standard_normal((300, 77), np.float32)
        np.save("x.npy", self.x)

    def test_run_on_source_and_on_a_built_module(self) -> None:
        for kernel in ("examples/swish.cpp", "examples/swish.cpp:swish", "swish.so"):
            self.succeeds(f"run {kernel} x.npy -1.5 -o y.npy")
            np.testing.assert_allclose(np.load("y.npy"), swish(self.x, -1.5), rtol=1e-5)
        checked = self.succeeds("run swish.so 200x3 2 200x3 -o y.npy --check").stdout
        self.assertIn("agrees with the interpreter", checked)
        self.assertEqual(np.load("y.npy").shape, (200, 3))

    def test_every_other_command(self) -> None:
        call = "examples/swish.cpp 256x64 1.5"
        self.assertEqual(self.succeeds("list examples/swish.cpp").stdout, SIGNATURE + "\n")
        self.assertRegex(
            self.succeeds(f"dump {call} --stage loops").stdout, "swish.cpp:8: tw::store"
        )
        self.assertRegex(self.succeeds(f"bench {call}").stdout, r"^swish: [\d.]+ .?s on ")
        figures = json.loads(self.succeeds(f"bench {call} --json --seconds 0.01").stdout)
        self.assertEqual(figures["work"]["bytes"], 2 * 256 * 64 * 4)
        compared = self.succeeds(f"bench {call} --against swish.so --seconds 0.01")
        self.assertIn("speedup of the second", compared.stdout)
        self.succeeds(f"report {call} -o page.html --seconds 0.01")
        self.assertIn("sigmoid", Path("page.html").read_text())
        self.assertEqual(
            self.succeeds(f"export {call} -o out").stdout, "out/swish.o\nout/swish.h\n"
        )
        self.fails(f"tune {call}", "nothing to tune")

    def test_settings_are_set_and_tuned(self) -> None:
        call = "examples/softmax.cpp x.npy"
        self.assertIn("rows=128; tuned over 8", self.succeeds("list examples/softmax.cpp").stdout)
        self.assertIn("40, 77]", self.succeeds(f"dump {call} --set rows=40 --stage graph").stdout)
        self.assertRegex(
            self.succeeds(f"tune {call} -o t.json --seconds 0.01").stdout, "best: rows="
        )
        self.assertIn("using rows=", self.succeeds(f"run {call} --tuned t.json -o y.npy").stderr)
        powers = np.exp(self.x.astype(np.float64))
        np.testing.assert_allclose(np.load("y.npy"), powers / powers.sum(1)[:, None], rtol=1e-5)

    def test_several_kernels_in_a_file_with_an_awkward_name(self) -> None:
        name = "-a$(touch${IFS}oops);'b':1.cpp"
        # As an editor on Windows saves it.
        Path(name).write_bytes(b"\xef\xbb\xbf" + SEVERAL.replace("\n", "\r\n").encode())
        path = f"./{name}"
        self.assertEqual(
            self.succeeds(f"list {path}").stdout,
            "step(InOut<i32> counts, Scalar<i8> by, Out<f32> half)\n"
            "minus(In<f32> arg0, In<f32> arg1, Out<f32> arg2)\n",
        )
        self.fails(f"bench {path} 4", "several kernels ('step', 'minus')", ":NAME")
        self.fails(f"bench {path}:plus 4", "no kernel 'plus'", "'minus'")

        np.save("counts.npy", np.array([1, 2, 3], np.int32))
        self.succeeds(f"run {path}:step counts.npy -4 -o a.npy -o b.npy")
        self.assertEqual(np.load("a.npy").tolist(), [-3, -2, -1])
        self.assertEqual(np.load("b.npy").tolist(), [-1.5, -1, -0.5])
        self.fails(f"bench {path}:step 3 300", "bad-argument", "i8 cannot hold")
        self.fails(f"bench {path}:step 3 0.5", "dtype-mismatch")

        # The file's own target holds unless the command names one, and random inputs differ.
        self.succeeds(f"run {path}:minus 300x5 300x5 -o y.npy")
        self.assertGreater(np.load("y.npy").std(), 0.5)
        self.fails(f"bench {path}:minus 300x5 300x5 --target sunda", ":13: partition-limit")
        self.assertFalse(Path("oops").exists())

    def test_wrong_arguments_print_the_parameters(self) -> None:
        for words in ("", "x.npy", "x.npy 1 x.npy x.npy"):
            self.fails(f"bench examples/swish.cpp {words}", SIGNATURE, "takes 2 to 3 arguments")
        self.fails("bench examples/swish.cpp x.npy x.npy", SIGNATURE, "'x.npy' for 'beta'")
        self.fails("bench examples/swish.cpp 1.5 x.npy", SIGNATURE, "'1.5' for 'x'")
        self.fails("bench swish.so 1x1x1x1x1x1x1x1x1 1", "limit-exceeded")
        self.fails("bench swish.so 4000000000x4000000000 1", "2^62")
        self.fails("bench swish.so absent.npy 1", "bad-file", "absent.npy")

    def test_a_file_that_does_not_compile_names_the_users_line_first(self) -> None:
        Path("wrong.hpp").write_text("\nint broken = ;\n")
        for text, place, cause in (
            (SWISH.replace("sigmoid", "sigmod"), "bad.cpp:8", "sigmod"),
            (SWISH.replace("store(y", "store(x"), "bad.cpp:8", "cannot store to a tw::In"),
            (SWISH + '#include "wrong.hpp"\n', "wrong.hpp:2", "expected"),
        ):
            Path("bad.cpp").write_text(text)
            result = self.call("bench bad.cpp 4x4 1")
            first, rest = result.stderr.split("\n", 1)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertRegex(first, f"^error: .*/{place}: compile-error: .*{cause}")
            self.assertIn("error: ", rest)
        Path("bad.cpp").write_text(SWISH + "int missing();\nint used = missing();\n")
        self.assertRegex(self.call("list bad.cpp").stderr, r"(?s)does not build\n.*missing\(\)")

    def test_files_that_are_not_modules(self) -> None:
        image = Path("swish.so").read_bytes()
        Path("cut.so").write_bytes(image[: len(image) // 2])
        Path("other.so").write_bytes(image[:18] + b"\xf3\0" + image[20:])
        Path("wide.cpp").write_text(SWISH, "utf-16")
        Path("none.cpp").write_text(SWISH.replace("TILEWRIGHT_EXPORT(swish);", ""))
        Path("twice.cpp").write_text(SWISH + "TILEWRIGHT_EXPORT(swish);\n")
        self.fails("list cut.so", "bad-file", "cut short")
        self.fails("list other.so", "bad-file", "another kind of CPU")
        self.fails("list wide.cpp", "bad-file", "UTF-8")
        self.fails("list x.npy", "bad-file", "neither C++ nor a built module")
        self.fails("list absent.cpp", "bad-file", "No such file")
        self.fails("list ./examples", "bad-file", "not a regular file")
        self.fails("list none.cpp", "bad-file", "TILEWRIGHT_EXPORT")
        self.fails("list twice.cpp", "twice.cpp:12: bad-argument", "exported twice")

    def test_a_module_of_another_version_is_never_loaded(self) -> None:
        version = self.succeeds("--version").stdout.strip()
        other = re.sub(r"\d", "9", version)
        Path("old.cpp").write_text(
            f'#undef TILEWRIGHT_DETAIL_STAMP\n#define TILEWRIGHT_DETAIL_STAMP "tilewright-module/1 '
            f'{other}"\n{SWISH}#include <cstdio>\nauto* ran = std::fopen("ran", "w");\n'
        )
        self.fails("list old.cpp", "bad-file", f"Tilewright '{other}'", f"this is '{version}'")
        image = Path("swish.so").read_bytes()
        Path("old.so").write_bytes(image.replace(f"/1 {version}".encode(), f"/1 {other}".encode()))
        self.fails("list old.so", "'old.so' was built for", other)


if __name__ == "__main__":
    unittest.main()
