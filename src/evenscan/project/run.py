"""One run of the workflow: its frozen config, what changed since the last, its start and end.

Every job on a cluster imports this, so it imports nothing heavy until the run ends.
"""

import atexit
import json
import os
import secrets
import shlex
import shutil
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evenscan.config.plan import Dataset, Plan
from evenscan.config.root import Config, read_config
from evenscan.errors import InputError
from evenscan.imaging.folders import changed_folders, require_archive
from evenscan.project import BUNDLE, CONFIG
from evenscan.project.job import RUN_FOLDER, failures
from evenscan.storage import write_text

STATE = Path(".snakemake/evenscan")
REPORT = Path("results/report")


@dataclass(frozen=True)
class Run:
    plan: Plan
    folder: Path  # holds the frozen config, and the messages of failed jobs

    @classmethod
    def begin(cls, files: Sequence[Path], overrides: Mapping[str, Any] | None) -> Self:
        """Read the config, and note what changed in the data, so that Snakemake can plan."""
        plan = Plan.of(read_config(files or [CONFIG], overrides))
        run = cls(plan, (STATE / "runs" / secrets.token_hex(6)).absolute())
        for dataset in plan.datasets.values():
            run._notice_archive(dataset)
            run._notice_records(dataset)
        os.environ[RUN_FOLDER] = str(run.folder)
        return run

    @classmethod
    def rejoin(cls) -> Self:
        """In a cluster job, take up the config as it stood when the run began."""
        if RUN_FOLDER not in os.environ:
            raise InputError(
                f"The job did not inherit {RUN_FOLDER}, which names the run's settings. "
                "Let jobs inherit the environment (sbatch --export=ALL)."
            )
        folder = Path(os.environ[RUN_FOLDER])
        frozen = Config.model_validate_json((folder / "config.json").read_bytes())
        return cls(Plan.of(frozen), folder)

    # These two files are the first inputs of the workflow. Both are made anew when Snakemake's own
    # records are deleted, and then every stage checks its cache against today's settings.

    @staticmethod
    def archive_changes(root: str) -> str:
        return f"{STATE}/{root}/archive-changes.json"

    @staticmethod
    def record_changes(root: str) -> str:
        return f"{STATE}/{root}/record-changes.json"

    def shell_prefix(self, in_conda: bool) -> str:
        """A conda environment holds the dependencies only, and is lent this evenscan."""
        python = shlex.quote(sys.executable)
        if in_conda:
            python = f"PYTHONPATH={shlex.quote(str(self.folder / 'library'))} python"
        scripts = shlex.quote(str(BUNDLE / "workflow/scripts"))
        prefix = f'set -euo pipefail; step() {{ {python} {scripts}/"$1".py "${{@:2}}"; }}; '
        return prefix.replace("{", "{{").replace("}", "}}")  # Snakemake formats it

    def start(self) -> None:
        """Check the data's paths, freeze the config, and set the outdated report aside."""
        for dataset in self.plan.datasets.values():
            _require_data(dataset)
        write_text(self.folder / "config.json", self.plan.config.model_dump_json())
        (self.folder / "library").mkdir()
        (self.folder / "library/evenscan").symlink_to(Path(__file__).parents[1])
        if (REPORT / "index.html").exists():
            outdated = REPORT.with_name("outdated-report")
            shutil.rmtree(outdated, ignore_errors=True)
            REPORT.rename(outdated)

    def succeed(self, rules: Collection[str]) -> None:
        """Sum up a run after which all jobs of `rules` are current, if only as they were before."""
        from evenscan.project.summary import summarise

        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.register(print, "", *summarise(self.plan, rules), sep="\n")  # the last word

    def fail(self) -> None:
        """Repeat what the failed jobs said, and exit with their status."""
        if found := failures(self.folder):
            print("", *(f"Error: {message}" for message in found), sep="\n", file=sys.stderr)
            raise SystemExit(max(found.values()))

    def _notice_archive(self, dataset: Dataset) -> None:
        changes = Path(self.archive_changes(dataset.root))
        every_file = self.plan.config.check_every_file
        try:
            changed = _archive_changed(dataset)
        except InputError:
            changed = True  # `start` tells the cause, so that a dry run and --unlock still work
        if changed or every_file or not changes.exists():
            note = {"noticed": time.time(), "check_every_file": every_file}
            write_text(changes, json.dumps(note))

    def _notice_records(self, dataset: Dataset) -> None:
        changes = Path(self.record_changes(dataset.root))
        stats = {str(path): path.stat() for path in dataset.data.files() if path.is_file()}
        now = json.dumps({path: [stat.st_size, stat.st_ctime_ns] for path, stat in stats.items()})
        if not changes.exists() or changes.read_text() != now:
            write_text(changes, now)


def _require_data(dataset: Dataset) -> None:
    data = dataset.data
    paths = {"images": data.images, "table": data.table}
    paths["records.folder"] = data.records.folder if data.records else None
    absent = [
        f"{path} does not exist. Put the data there, or set {dataset.key}.{key} in the config."
        for key, path in paths.items()
        if path and not path.exists()
    ]
    if absent:
        raise InputError("\n".join(absent))
    require_archive(data.images)
    _archive_changed(dataset)


def _archive_changed(dataset: Dataset) -> bool:
    """Compare with the last scan, which also shows a mount within the archive that has gone."""
    folders = Path(dataset.root, "index/folders.json")
    return folders.exists() and changed_folders(dataset.data.images, folders) > 0
