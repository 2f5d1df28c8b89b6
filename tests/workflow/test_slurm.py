import os
import re
import subprocess
import time
from pathlib import Path

import pytest

QUICKLY = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]


@pytest.fixture
def slurm(request):
    if not request.config.getoption("--slurm"):
        pytest.skip("Starting SLURM needs root, so ask for it with --slurm.")
    cluster = Path(__file__).with_name("local-slurm")
    subprocess.run([cluster, "start"], check=True)
    yield
    subprocess.run([cluster, "stop"], check=True)


def jobs():
    """Return the number, partition, state and rule of every job so far."""
    command = ["squeue", "--noheader", "--states=all", "--format=%i %P %T %k"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.findall(r"(\d+) (\w+) (\w+) rule_(\w+?)(?:_wildcards\S*)?$", lines, re.MULTILINE)


def test_the_profile_runs_on_slurm_through_a_cancel_and_a_config_edit(
    slurm, new_project, undisturbed, tmp_path
):
    project = new_project(tmp_path / "project")
    (tmp_path / "nvidia-smi").touch(0o755)  # many login nodes have the driver
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with (tmp_path / "output").open("w") as output:
        run = project.start("--profile", "profiles/slurm", *QUICKLY, stdout=output, env=variables)

    def wait_until(happened):
        while not happened():
            assert run.poll() is None, (tmp_path / "output").read_text()
            time.sleep(0.05)

    try:
        wait_until(jobs)
        project.configure(seed=7, volumes={"shape": [8, 8, 8]})
        wait_until(lambda: "Training on" in project.logs("logs/main/train_member/*"))
        subprocess.run(["scancel", "--partition=gpu"], check=True)
        assert run.wait(900) == 0, (tmp_path / "output").read_text()
    finally:
        run.kill()

    trainings = [job[1:3] for job in jobs() if job[3] == "train_member"]
    assert sorted(trainings) == [("gpu", "CANCELLED"), ("gpu", "COMPLETED")]
    on_gpu = {rule for _, partition, _, rule in jobs() if partition == "gpu"}
    assert on_gpu == {"train_member", "predict", "attribute"}
    said = (tmp_path / "output").read_text()
    order = re.findall(r"(?m)^(rule|Finished).* (?:predict|attribute)\b", said)
    assert order == ["rule", "rule", "Finished", "Finished"]  # on two GPUs at once
    assert "SLURM gave this job a GPU, but it goes unused" in project.logs()
    assert project.metrics().equals(undisturbed.metrics())
    assert project.planned()["convert_shard"] == 2
