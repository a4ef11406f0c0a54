"""`report`, as headless Chromium shows it."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest
import urllib.parse
from pathlib import Path
from typing import Any

from program import ProgramTest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or ""
PROBE = Path(__file__).resolve().with_name("probe.js").read_text()
PANES = ["source", "schedule", "loops", "assembly"]
SKIPPED = 77


class Report(ProgramTest):
    def browse(self, words: str, width: int = 1280) -> dict[str, Any]:
        """Writes a report, and returns what probe.js sees in it."""
        self.succeeds(f"report {words} -o report.html --seconds 0.01 --engine jit")
        page = Path("report.html").resolve()
        html = page.read_text()
        self.assertNotRegex(html, r"https?:|url\(|@import")
        page.write_text(html.replace("</body>", f"<script>{PROBE}</script></body>"))
        command = [
            CHROMIUM,
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--window-size={width},900",
            "--no-first-run",
            f"--user-data-dir={page.parent / 'profile'}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It has no sandbox for root.
            "--dump-dom",
            page.as_uri(),
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
        found = re.search(r"<body>SEEN([^<\s]+)", result.stdout)
        if found is None:
            self.fail(f"the probe did not finish: {result.stderr}")
        return dict(json.loads(urllib.parse.unquote(found[1])))

    def test_a_click_lights_up_counterparts(self) -> None:
        seen = self.browse("swish")
        for step, word in (("afterStore", "store"), ("afterLoad", "load")):
            (line,) = seen[step]["source"]
            (number,) = seen[step]["lines"]
            self.assertRegex(line, rf"^{number} .*tw::{word}\(")
        self.assertEqual(seen["afterStore"]["inView"], PANES)
        self.assertEqual(seen["afterLoad"]["tiles"], 1)
        self.assertEqual(seen["afterAssembly"], seen["afterStore"])
        self.assertEqual(seen["afterSecondClick"]["lines"], [])
        self.assertEqual(seen["shownTabs"], [p if p != "schedule" else "plan" for p in PANES])
        self.assertEqual(seen["shapes"], [1, 0, 0, 1])
        self.assertRegex(seen["header"], r"Window misses[1-9]")
        self.assertIn("sunda: 192 KiB", seen["svg"])

    def test_it_opens_on_the_hot_loop_and_clips_nothing(self) -> None:
        for width in (1280, 800):
            seen = self.browse("swish", width)
            self.assertEqual(seen["clipped"], [])
            (line,) = seen["atFirst"]["source"]
            self.assertIn("tw::sigmoid", line)
            self.assertEqual(seen["atFirst"]["inView"], PANES)
            self.assertEqual(seen["hotInView"], ["loops", "assembly"])
            self.assertEqual(seen["hotAgain"], seen["hotInView"])
            counter = seen["hot"]["loops"].partition("for ")[2].split()[0].partition("'")[0]
            for stage in ("llvm", "llvm_optimised", "assembly"):
                self.assertIn(f"{counter}.loop", seen["hot"][stage])
            self.assertGreater(seen["tileShare"], 0.5)
            notes = [note for note, under in seen["notes"] if under == line]
            self.assertRegex("\n".join(notes), r"(?m)^schedule .*lanes")

    def test_names_and_source_stay_text(self) -> None:
        seen = self.browse("markup")
        name = "</title><img src=x onerror=\"document.title='ran'\">"
        self.assertEqual((seen["heading"], seen["title"]), (name, f"{name} - Tilewright"))
        self.assertIn('</script><script>document.title = "ran"</script> &amp; <!--', seen["source"])
        self.assertIn("<u>tiny</u>", seen["svg"])
        self.assertIn("<img src=x>\"'", seen["svg"])
        self.assertIn("<s>lost.cpp\n7(the source is missing", seen["source"])
        self.assertFalse({"img", "s", "u"} & set(seen["tags"]))
        self.assertEqual((seen["scripts"], seen["references"]), (2, 0))
        self.assertGreater(seen["shapes"][2], 0)
        kinds = {finding.split()[0].partition("-")[0] for finding in seen["findings"]}
        self.assertEqual(kinds, {"sbuf", "scalar"})
        (under,) = (line for note, line in seen["notes"] if note.startswith("scalar-loop"))
        self.assertIn("tw::cumsum", under)
        self.assertEqual(seen["shapes"][1], 1)
        self.assertEqual(seen["clipped"], [])

    def test_code_for_another_cpu_is_shown_but_not_timed(self) -> None:
        isa = "avx2" if os.uname().machine == "aarch64" else "neon"
        self.succeeds(f"report swish --isa {isa} --output report.html")
        self.assertIn("not measured", Path("report.html").read_text())

    def test_a_failure_keeps_the_old_page(self) -> None:
        Path("report.html").write_text("an earlier report")
        self.fails("report swish --set rows=200 -o report.html", "partition-limit")
        self.fails("report swish -o absent/report.html", "absent/report.html")


if __name__ == "__main__":
    if not CHROMIUM:
        print("skipped: Chromium is not installed")
        sys.exit(SKIPPED)
    unittest.main()
