"""Inputs that are not plain .npy files: archives, pipes, and other programs' formats."""

import io
import json
import pickle
import subprocess
import unittest
import zipfile
from pathlib import Path

import numpy as np
from program import PROGRAM, ProgramTest

TABLE = np.arange(12, dtype=np.float32).reshape(4, 3)
IDS = np.array([3, 1], np.int32)


class Inputs(ProgramTest):
    def picks(self, inputs: str, rows: list[int]) -> None:
        self.succeeds(f"run pick {inputs} -o y.npy -o z.npy")
        np.testing.assert_array_equal(np.load("y.npy"), TABLE[rows])

    def refuses(self, inputs: str, *causes: str) -> None:
        self.fails(f"run pick {inputs} -o y.npy -o z.npy", *causes)

    def test_an_archive_of_one_array(self) -> None:
        np.savez("a.npz", anything=TABLE)
        np.savez_compressed("b.npz", IDS)
        self.picks("a.npz b.npz", [3, 1])

    def test_one_archive_holds_all_inputs(self) -> None:
        np.savez("named.npz", ids=IDS, notes=np.array([{}]), table=TABLE)
        np.savez("numbered.npz", TABLE, IDS)
        np.savez("no_ids.npz", table=TABLE, other=IDS)
        self.picks("named.npz", [3, 1])
        self.picks("named.npz named.npz", [3, 1])
        self.picks("numbered.npz", [3, 1])
        self.picks("no_ids.npz", [0])
        self.refuses("named.npz:notes", "named.npz:notes", "object array")

    def test_an_array_is_chosen_by_name(self) -> None:
        np.savez("12:30.npz", **{"dense/kernel:0": TABLE, "b": IDS})  # type: ignore[arg-type]
        np.save("ids.npy", IDS)
        self.picks("12:30.npz:dense/kernel:0 12:30.npz:b", [3, 1])
        self.refuses("12:30.npz", "'b', 'dense/kernel:0'", "12:30.npz:NAME")
        self.refuses("12:30.npz:c", "no array 'c'", "'b'")
        self.refuses("ids.npy:c", "no name")

    def test_an_unclear_archive_is_refused(self) -> None:
        np.savez("three.npz", TABLE, IDS, IDS)
        np.savez("none.npz")
        with zipfile.ZipFile("text.zip", "w") as archive:
            archive.writestr("notes.txt", "1, 2")
        self.refuses("three.npz", "several arrays", "'arr_2'")
        self.refuses("none.npz", "no arrays")
        self.refuses("text.zip", "no .npy file")

    def test_a_tensor_of_a_safetensors_file(self) -> None:
        entry = {"dtype": "F32", "shape": [4, 3], "data_offsets": [0, 48]}
        header = json.dumps({"w": entry}).encode()
        Path("m").write_bytes(len(header).to_bytes(8, "little") + header + TABLE.tobytes())
        self.picks("m:w", [0])

    def test_pickles_are_named(self) -> None:
        Path("x.pkl").write_bytes(pickle.dumps(TABLE))
        self.refuses("x.pkl", "pickle", "numpy.save")
        for name in ("zip.pt", "legacy.pt"):
            Path(name).symlink_to(Path(__file__).parents[2] / "runtime/data" / name)
            self.refuses(name, "torch.save", "numpy.save")

    def piped(self, words: str, data: bytes) -> bytes:
        command = [PROGRAM, *words.split()]
        result = subprocess.run(command, input=data, capture_output=True, check=False, timeout=300)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_pipes_are_read_once(self) -> None:
        np.save("x.npy", TABLE)
        np.savez("x.npz", a=TABLE, b=IDS)
        plain, archive = Path("x.npy").read_bytes(), Path("x.npz").read_bytes()
        for inputs, data, rows in (
            ("-", plain, [0]),
            ("/dev/stdin", plain, [0]),
            ("/dev/stdin:a /dev/stdin:b", archive, [3, 1]),
        ):
            output = self.piped(f"run pick {inputs} -o /dev/stdout -o z.npy", data)
            np.testing.assert_array_equal(np.load(io.BytesIO(output)), TABLE[rows])
        timing = self.piped("bench swish - --against-set rows=32 --seconds 0.01 --json", plain)
        self.assertIsInstance(json.loads(timing), dict)

    def test_standard_output_may_be_a_file(self) -> None:
        np.save("x.npy", TABLE)
        command = [PROGRAM, "run", "faulty", "x.npy", "--set=fault=0", "--check", "-o/dev/stdout"]
        with Path("y.npy").open("w+b") as file:
            subprocess.run(command, stdout=file, check=True, timeout=300)
            file.seek(0)
            np.testing.assert_array_equal(np.load(file), TABLE)


if __name__ == "__main__":
    unittest.main()
