"""The commands of docs/walkthrough.md print what the page shows."""
import os
import re
import subprocess

from support import PATIENCE, PROGRAM, ROOT, Case

END = "\f"  # printed after each command


class Walkthrough(Case):
    def test_each_command_prints_what_the_page_shows(self):
        blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / "docs/walkthrough.md").read_text(), re.M | re.S)
        steps = self.each(step.partition("\n") for block in blocks for step in re.split(r"(?m)^\$ ", block)[1:])
        (self.folder / "fixtures").symlink_to(ROOT / "fixtures")
        (self.folder / "build").mkdir()
        (self.folder / "build/ftdecode").symlink_to(PROGRAM)
        script = "".join(f"{line} || exit\nprintf '{END}'\n" for line, _, _ in steps)
        result = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            env={**os.environ, "PATH": f"{self.folder}/build:{os.environ['PATH']}"},
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        for (line, _, shown), printed in zip(steps, result.stdout.split(END)):
            with self.subTest(line):
                pattern = "".join(r"(?:.*\n)+" if row == "..." else re.escape(row) + "\n" for row in shown.splitlines())
                self.assertTrue(re.fullmatch(pattern, printed), printed)
