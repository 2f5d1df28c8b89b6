"""Every benchmark, or those named: `make bench ARGS="matching audit"`. All of them take hours."""

import subprocess
import sys
import time
from pathlib import Path

EVERY = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if '__name__ == "__main__"' in path.read_text()
]

if unknown := set(sys.argv[1:]) - set(EVERY):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(EVERY)}.")
failed = []
for name in sys.argv[1:] or EVERY:
    print(f"\n== {name}", flush=True)
    start = time.monotonic()
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
    print(f"== {name} took {(time.monotonic() - start) / 60:.1f} min", flush=True)
if failed:
    sys.exit(f"These benchmarks failed: {', '.join(failed)}.")
