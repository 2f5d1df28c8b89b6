import json
from pathlib import Path

from evenscan.project.job import job
from evenscan.project.provenance import write_json
from evenscan.storage import checksum


def main(changes: Path, digests: Path) -> None:
    write_json({path: checksum(Path(path)) for path in json.loads(changes.read_bytes())}, digests)


job(main)
