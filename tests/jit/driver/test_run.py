"""`list` and `run`, on files as NumPy writes them."""

import unittest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from program import ProgramTest

X = np.random.default_rng(1).normal(size=(130, 7)).astype(np.float32)


def swish(x: NDArray[Any], beta: float = 1) -> NDArray[Any]:
    """The right answer."""
    return np.asarray(x / (1 + np.exp(-beta * x.astype(np.float64))))


class Usage(ProgramTest):
    def test_list(self) -> None:
        lines = self.succeeds("list").stdout.splitlines()
        self.assertEqual([line.split()[0] for line in lines], ["swish", "pick", "faulty", "markup"])
        self.assertRegex(lines[1], r"pick +table \[ids\] +Rows of a table")
        details = self.succeeds("list swish").stdout
        self.assertIn("input x: f32; sample f32[300, 77]", details)
        self.assertIn("setting rows=128; tuned over 32 128 256", details)

    def test_help_and_version(self) -> None:
        self.assertIn("export", self.succeeds("--help").stdout)
        self.assertIn("--stage", self.succeeds("dump -h").stdout)
        self.assertRegex(self.succeeds("--version").stdout, r"\A\d+\.\d+\.\d+\n\Z")

    def test_misuse(self) -> None:
        self.fails("", "list, run", status=2)
        self.fails("walk", "walk", status=2)
        self.fails("run swish x.npy", "--output", status=2)
        self.fails("dump swish", "--stage", status=2)
        self.fails("bench swish --fast", "--fast", status=2)
        self.fails("bench swish --threads two", "--threads", status=2)


class Run(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        np.save("x.npy", X)
        Path("y.npy").write_text("an earlier result")

    def check_swish(self, options: str, expected: NDArray[Any]) -> str:
        result = self.succeeds(f"run swish x.npy -o y.npy {options}")
        found = np.load("y.npy")
        self.assertEqual((found.dtype, found.shape), (np.float32, expected.shape))
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
        return result.stderr

    def test_every_layout(self) -> None:
        for version in (1, 2, 3):
            for array in (X, np.asfortranarray(X), np.asfortranarray(X).astype(">f4"), X[:0]):
                with Path("x.npy").open("wb") as file:
                    np.lib.format.write_array(file, array, version=(version, 0))
                self.assertEqual(self.check_swish("", swish(array)), "")

    def test_other_types_are_converted_with_a_note(self) -> None:
        for dtype, name in (("<f8", "float64"), (">f8", "float64"), ("f2", "f16"), ("i8", "i64")):
            np.save("x.npy", X.astype(dtype))
            note = self.check_swish("", swish(X.astype(dtype)))
            self.assertRegex(note, rf"\Anote: converted 'x.npy' from {name} to f32[^\n]*\n\Z")

    def test_options(self) -> None:
        self.check_swish("--set beta=-0.5 --set rows=7", swish(X, -0.5))
        self.check_swish("--isa baseline --threads 1 --target tonga", swish(X))
        self.check_swish("--engine interpreter --stop-at-nan --set beta=true", swish(X))

    def test_option_values_may_be_in_any_letter_case(self) -> None:
        self.check_swish("--isa BASELINE --engine Jit --target Tonga --set beta=TRUE", swish(X))
        self.check_swish("--set beta=False", swish(X, 0))
        expected = self.succeeds("dump swish --stage llvm_optimised").stdout
        for stage in ("llvm_optimized", "LLVM_Optimized", "LLVM_OPTIMISED"):
            self.assertEqual(self.succeeds(f"dump swish --stage {stage}").stdout, expected)

    def test_options_may_come_first_and_an_input_be_replaced(self) -> None:
        self.succeeds("run --set beta=2 --output x.npy swish x.npy")
        np.testing.assert_allclose(np.load("x.npy"), swish(X, 2), rtol=1e-5, atol=1e-6)

    def test_two_outputs_and_a_form_for_doubles(self) -> None:
        table = np.array([[1 + 2**-40, 3], [5, 257]])
        np.save("a table.npy", table)
        np.save("ids.npy", np.array([1, 0, 1]))
        notes = self.succeeds("run pick -o y.npy -o z.npy", "a table.npy", "ids.npy").stderr
        np.testing.assert_array_equal(np.load("y.npy"), table[[1, 0, 1]])
        np.testing.assert_array_equal(np.load("z.npy"), [[5, 256], [1, 3], [5, 256]])
        self.assertNotIn("float64", notes)
        self.assertIn("from i64 to i32", notes)
        self.assertIn("NumPy has no bf16", notes)

    def test_an_optional_input_may_be_left_out(self) -> None:
        self.succeeds("run pick x.npy -o y.npy -o z.npy")
        np.testing.assert_array_equal(np.load("y.npy"), X[:1])

    def test_check(self) -> None:
        self.assertIn("agrees", self.succeeds("run swish x.npy -o y.npy --check").stdout)
        self.fails("run faulty x.npy -o y.npy --check", "differs", "[0, 0]")
        self.fails("run pick x.npy -o y.npy -o z.npy --check", "no reference")
        self.succeeds("run faulty x.npy -o y.npy --check --set fault=0")
        np.testing.assert_array_equal(np.load("y.npy"), X)

    def test_bad_files(self) -> None:
        Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
        Path("text.npy").write_text("1, 2\n")
        np.save("objects.npy", np.array([{}, []], dtype=object))
        np.save("complex.npy", X * 1j)
        for name in ("cut.npy", "text.npy", "objects.npy", "complex.npy", "absent.npy", "."):
            line = self.fails(f"run swish {name} -o y.npy", name)
            self.assertRegex(line, "^error: bad-file: ")

    def test_bad_inputs_name_the_kernels_line(self) -> None:
        np.save("flat.npy", X[0])
        self.fails("run swish flat.npy -o y.npy", "my_kernels.cpp:", "rank-mismatch")
        self.fails("run swish x.npy -o y.npy --set rows=129", "my_kernels.cpp:", "partition-limit")
        np.save("nan.npy", X * np.inf)
        self.fails("run swish nan.npy -o y.npy --engine interpreter --stop-at-nan", "nan-found")

    def test_bad_ids(self) -> None:
        for ids, cause in (
            (np.array([130], np.int32), "index-out-of-range"),
            (np.array([2**32]), "out of range"),
            (np.array([1.0]), "takes i32"),
        ):
            np.save("ids.npy", ids)
            self.fails("run pick x.npy ids.npy -o y.npy -o z.npy", cause)

    def test_bad_outputs(self) -> None:
        self.fails("run swish x.npy -o absent/y.npy", "absent/y.npy")
        self.fails("run swish x.npy -o y.npy -o z.npy", "1 output")
        self.fails("run pick x.npy -o y.npy", "2 outputs")
        self.fails("run pick x.npy -o y.npy -o y.npy", "two outputs")
        self.fails("run pick x.npy -o y.npy -o absent/z.npy", "absent/z.npy")
        Path("folder").mkdir()
        self.fails("run pick x.npy -o y.npy -o folder", "folder")

    def test_bad_requests(self) -> None:
        self.fails("run swash x.npy -o y.npy", "'swash'", "swish, pick")
        self.fails("run swish -o y.npy", "1 input file (x)", "given 0")
        self.fails("run swish x.npy x.npy -o y.npy", "given 2")
        self.fails("run faulty x.npy -o y.npy --set throws=1", "first line second line")
        for option, cause in (
            ("--set beta", "NAME=NUMBER"),
            ("--set beta=1,5", "NAME=NUMBER"),
            ("--set beta=inf", "finite"),
            ("--set gamma=1", "beta=1 rows=128"),
            ("--set rows=1.5", "whole"),
            ("--isa sse", "avx2"),
            ("--engine fast", "interpreter"),
            ("--target gpu", "sunda"),
            ("--threads -1", "--threads"),
            ("--engine jit --stop-at-nan", "interpreter"),
        ):
            self.fails(f"run swish x.npy -o y.npy {option}", cause)


if __name__ == "__main__":
    unittest.main()
