"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them, each in a fresh process."""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or [
    path.stem for path in sorted(Path(__file__).parent.glob("[a-z]*.py")) if "\ndef main(" in path.read_text()
]
for name in names:
    subprocess.run([sys.executable, "-c", f"from benchmarks.{name} import main; main()"], check=True)
