"""`dump`, `bench`, `tune` and `export`."""

import json
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from program import PROGRAM, ProgramTest

BRIEF = "--seconds 0.01 --engine jit"
SOURCE = Path(__file__).resolve().with_name("my_kernels.cpp").read_text()


class Tools(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        np.save("x.npy", np.ones((200, 13), np.float32))

    def test_dump_gives_each_stage_with_the_users_lines(self) -> None:
        stages = ("graph", "plan", "schedule", "loops", "llvm", "llvm_optimised", "assembly")
        dumps = {self.succeeds(f"dump swish --stage {stage}").stdout for stage in stages}
        self.assertEqual(len(dumps), len(stages))
        for dump in dumps:
            self.assertRegex(dump, r"; my_kernels.cpp:\d+\n")
        self.fails("dump swish --stage ast", "llvm_optimised")

    def test_dump_quotes_the_source(self) -> None:
        source = SOURCE.splitlines()
        number, text = next((n, s) for n, s in enumerate(source, 1) if "tw::sigmoid" in s)
        quote = f" my_kernels.cpp:{number}: {text.strip()}\n"
        for words in ("--stage schedule", "--stage loops", "--stage assembly", "--after lower"):
            self.assertIn(quote, self.succeeds(f"dump swish {words}").stdout)

    def test_dump_after_each_pass(self) -> None:
        error = self.fails("dump swish --after parsing", "no pass 'parsing'", "vectorise")
        passes = error.partition("The passes are ")[2].strip().split(", ")
        dumps = {name: self.succeeds(f"dump swish --after {name}").stdout for name in passes}
        self.assertNotRegex(dumps["lower"], r"f32x\d")
        self.assertRegex(dumps["vectorise"], r"f32x\d")
        self.assertEqual(dumps[passes[-1]], self.succeeds("dump swish --stage loops").stdout)
        words = re.findall(r"[\w-]+", self.succeeds("dump --help").stdout)
        self.assertLessEqual({"--after", "schedule", "remarks", *passes}, set(words))
        self.fails("dump swish --after lower --stage loops", "--after", "--stage", status=2)
        self.fails("dump swish", "--after", "--stage", status=2)

    def test_dump_of_remarks(self) -> None:
        self.assertEqual(self.succeeds("dump faulty --stage remarks").stdout, "")
        remarks = self.succeeds("dump markup --stage remarks").stdout
        self.assertRegex(remarks, r"(?m)^scalar-loop: .+  ; odd_kernels.cpp:\d+$")

    def test_dump_follows_files_and_options(self) -> None:
        self.assertIn("77]", self.succeeds("dump swish --stage graph").stdout)
        self.assertIn(
            "40, 13]", self.succeeds("dump swish x.npy --stage graph --set rows=40").stdout
        )
        self.assertIn("cayman", self.succeeds("dump swish --stage plan --target cayman").stdout)
        self.assertIn(".4s", self.succeeds("dump swish --stage assembly --isa neon").stdout)
        self.assertIn("zmm", self.succeeds("dump swish --stage assembly --isa avx512").stdout)

    def test_a_full_disk_is_an_error(self) -> None:
        with Path("/dev/full").open("wb") as full:
            result = subprocess.run(
                [PROGRAM, "list"], stdout=full, stderr=subprocess.PIPE, check=False
            )
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stderr, b"error: cannot write to standard output\n")

    def test_bench(self) -> None:
        text = self.succeeds(f"bench swish {BRIEF}").stdout
        for part in ("swish: ", "p90", "GFLOP/s", "GB/s", "% of the", "misses", "compile"):
            self.assertIn(part, text)
        self.fails("bench swish --seconds 0", "--seconds")

    def test_bench_json(self) -> None:
        result = json.loads(self.succeeds(f"bench swish x.npy --json --threads 1 {BRIEF}").stdout)
        self.assertEqual(
            " ".join(result),
            "version name median_seconds min_seconds p10_seconds p90_seconds p99_seconds spread "
            "steady samples calls threads compile_seconds code_source work gflops "
            "gbytes_per_second limits share_of_limit windows",
        )
        self.assertEqual((result["version"], result["name"], result["threads"]), (1, "swish", 1))
        self.assertEqual(result["code_source"], "compiler")
        self.assertEqual(result["work"]["bytes"], 2 * 4 * 200 * 13)
        self.assertAlmostEqual(
            result["gflops"] * result["median_seconds"] * 1e9, result["work"]["flops"], places=3
        )
        self.assertGreater(result["windows"]["misses"], 0)

    def test_bench_against(self) -> None:
        text = self.succeeds(f"bench swish --against-set rows=8 {BRIEF}").stdout
        self.assertEqual(text.count("swish: "), 2)
        self.assertIn("speedup of the second", text)
        words = f"bench swish x.npy --set beta=2 --against faulty --json {BRIEF}"
        result = json.loads(self.succeeds(words).stdout)
        self.assertEqual((result["first"]["name"], result["second"]["name"]), ("swish", "faulty"))
        self.assertLessEqual(result["speedup_low"], result["speedup"])

    def test_tune_saves_a_winner_that_other_commands_use(self) -> None:
        result = self.succeeds("tune swish x.npy --seconds 0.01")
        self.assertRegex(result.stderr, r"\[3/3\] rows=256: refused|\[3/3\] .*partition-limit")
        path = Path("tilewright-tuning.json")
        saved = json.loads(path.read_text())
        (record,) = saved["records"]
        self.assertIn(f"rows={record['settings']['rows']}:", result.stdout)

        record["settings"]["rows"] = 40
        path.write_text(json.dumps(saved, indent=1), encoding="utf-8-sig", newline="\r\n")
        dump = f"dump swish x.npy --stage graph --tuned {path}"
        self.assertIn("40, 13]", self.succeeds(dump).stdout)
        self.assertIn("50, 13]", self.succeeds(f"{dump} --set rows=50").stdout)
        self.assertIn("no winner", self.succeeds(f"{dump} --set beta=2").stderr)
        self.assertIn("rows=40", self.succeeds(f"run swish x.npy -o y.npy --tuned {path}").stderr)
        self.fails("run swish x.npy -o y.npy --tuned absent.json", "absent.json")

    def test_tune_checks_against_the_reference(self) -> None:
        result = self.succeeds("tune faulty -o t.json --seconds 0.01")
        self.assertEqual(result.stderr.count(": wrong: "), 2)
        self.assertIn("best: fault=0", result.stdout)

    def test_tune_keeps_a_setting_that_is_given(self) -> None:
        result = self.succeeds("tune swish --set rows=5 --output t.json --seconds 0.01")
        self.assertIn("[1/1]", result.stderr)
        self.assertIn("rows=5:", result.stdout)

    def test_tune_fails_before_it_searches(self) -> None:
        Path("newer.json").write_text('{"version": 2}')
        np.save("flat.npy", np.ones(3, np.float32))
        self.fails("tune swish -o newer.json", "version 2")
        self.fails("tune swish -o absent/t.json", "absent/t.json")
        self.fails("tune swish flat.npy", "rank-mismatch")
        self.fails("tune pick", "nothing to tune")

    def test_export(self) -> None:
        result = self.succeeds("export swish x.npy -o new/folder --isa neon --engine jit")
        self.assertEqual(result.stdout.split(), ["new/folder/swish.o", "new/folder/swish.h"])
        elf = Path("new/folder/swish.o").read_bytes()
        self.assertEqual((elf[:4], elf[18]), (b"\x7fELF", 183))  # 183 is AArch64.
        self.assertIn("swish(", Path("new/folder/swish.h").read_text())
        self.fails("export swish -o x.npy", "x.npy")

    def test_export_names_files_as_the_command_line_names_the_kernel(self) -> None:
        self.succeeds("export markup -o out")
        self.assertEqual(sorted(p.name for p in Path("out").iterdir()), ["markup.h", "markup.o"])


if __name__ == "__main__":
    unittest.main()
