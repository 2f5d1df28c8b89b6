import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from evenscan.config import revisions
from evenscan.errors import EvenscanError, InputError
from evenscan.learning import batches, devices, learner

# The fixture `train` in a process of its own, which sends itself a signal at one step.
JOB = """
import itertools, signal, sys, pandas, pathlib
from evenscan.config.models import Model
from evenscan.learning.training import train_member
from evenscan.terminal import plain_errors
if len(sys.argv) > 1:
    from torch.optim.optimizer import register_optimizer_step_post_hook as after_step
    steps, (sent, at) = itertools.count(1), map(int, sys.argv[1:])
    after_step(lambda *_: signal.raise_signal(sent) if next(steps) == at else None)
with plain_errors():
    rows, model = pandas.read_parquet("rows.parquet"), Model(depth=10, width=4, epochs=3)
    train_member(rows, ["CN", "AD"], model, 0, pathlib.Path("job"), pathlib.Path("job.safetensors"))
print("torch" in sys.modules)
"""


@pytest.fixture
def job(rows, tmp_path):
    rows.to_parquet(tmp_path / "rows.parquet")

    def run(*arguments, **variables):
        command = [sys.executable, "-c", JOB, *map(str, arguments)]
        options = {"cwd": tmp_path, "env": os.environ | variables}
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run


def test_it_learns_a_planted_spot_and_prints_a_line_an_epoch(train, capsys):
    history, _ = train(epochs=12)
    assert history["passes"].tolist() == list(range(48, 577, 48))
    assert history.loc[history["kept"], "validation_auroc"].item() > 0.95
    printed = capsys.readouterr().out
    assert printed.startswith("Training on the CPU")
    assert printed.count("\nEpoch ") == 12


def test_a_change_in_what_training_gives_needs_a_new_revision(train):
    losses = train(augment=True)[0]["loss"].tolist()
    assert (revisions.TRAINING, losses) == (2, pytest.approx([0.560, 0.166, 0.180], abs=0.005))


def test_killed_and_preempted_jobs_fail_and_then_resume_to_the_same_weights(job, train, tmp_path):
    slurm = {"SLURM_NTASKS": "4", "SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "0", "SLURM_PROCID": "0"}
    killed = job(signal.SIGKILL.value, 9, OMP_NUM_THREADS="3", CUDA_VISIBLE_DEVICES="", **slurm)
    assert killed.returncode == -signal.SIGKILL
    assert "SLURM gave this job a GPU, but it goes unused" in killed.stdout
    preempted = job(signal.SIGTERM.value, 8, CUDA_VISIBLE_DEVICES="")
    assert preempted.returncode == 1
    assert "Resuming after epoch 1" in preempted.stdout
    assert preempted.stderr == "Error: Training was told to stop. Run again, and it resumes.\n"
    assert not (tmp_path / "job.safetensors").exists()
    assert train(name="job")[1] == train(name="undisturbed")[1]


@pytest.mark.parametrize("step", [1, 6, 7, 13, 18])
def test_an_interruption_at_any_step_changes_nothing(train, failing_at, monkeypatch, step):
    monkeypatch.setattr(learner, "_SAVING_SHARE", np.inf)
    with failing_at(step, ConnectionError), pytest.raises(ConnectionError):
        train(mirror=True)
    resumed, undisturbed = train(mirror=True), train(name="undisturbed", mirror=True)
    assert resumed[0].equals(undisturbed[0])
    assert resumed[1] == undisturbed[1]


def test_a_damaged_checkpoint_only_costs_time(train, failing_at, tmp_path):
    with failing_at(8, ConnectionError), pytest.raises(ConnectionError):
        train()
    (checkpoint,) = tmp_path.rglob("state.pt")
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert train()[1] == train(name="undisturbed")[1]


def test_a_finished_training_is_reused_without_torch(job, train, tmp_path):
    _, weights = train(name="job")
    (tmp_path / "job.safetensors").unlink()
    assert job().stdout.splitlines()[-1] == "False"
    assert (tmp_path / "job.safetensors").read_bytes() == weights


def test_only_what_the_weights_depend_on_trains_again(train, rows, tmp_path, capsys):
    _, first = train(epochs=1)
    (tmp_path / "member/notes").mkdir()
    capsys.readouterr()
    assert train(rows[rows["role"] != "test"][::-1], epochs=1)[1] == first
    assert "Epoch" not in capsys.readouterr().out
    assert train(rows[1:], epochs=1)[1] != first
    assert train(seed=1, epochs=1)[1] != first
    assert train(learning_rate=0.1, epochs=1)[1] != first
    assert len(list((tmp_path / "member").iterdir())) == 2  # the latest, and the notes


def test_streaming_gives_the_same_weights_as_holding(train, monkeypatch):
    _, held = train()
    monkeypatch.setattr(batches, "_HOST_BYTES", 0)
    assert train(name="streamed")[1] == held


def test_the_best_epoch_is_kept_and_patience_ends_training(train, monkeypatch):
    def with_aurocs(*aurocs, **settings):
        remaining = iter(aurocs)
        monkeypatch.setattr(learner, "mean_auroc", lambda *_: next(remaining))
        return train(name=str(aurocs), epochs=9, **settings)

    history, weights = with_aurocs(0.6, 0.9, 0.7, 0.7, patience=2)
    assert history["kept"].tolist() == [False, True, False, False]
    assert weights == with_aurocs(0.6, 0.9, 0.7, patience=1)[1]
    assert weights != with_aurocs(0.6, 0.9, 0.9, 0.7, patience=1)[1]


@pytest.mark.parametrize("validated", [[], ["AD"]])
def test_without_two_classes_to_validate_on_the_last_epoch_is_kept(train, rows, validated):
    history, _ = train(rows[(rows["role"] == "train") | rows["label"].isin(validated)])
    assert history["kept"].tolist() == [False, False, True]
    assert history["validation_auroc"].isna().all()


def test_draws_weight_the_validation_rows(train, rows):
    # Each row is also there with the wrong label, drawn three times as often: 1/16 + 6/32 is left.
    validation = rows[rows["role"] == "validation"]
    wrong = validation.assign(
        sample_id=validation["sample_id"] + "x", label=validation["label"].to_numpy()[::-1], draws=3
    )
    history, _ = train(pd.concat([rows, wrong]), epochs=12)
    assert history["validation_auroc"].iloc[-1] == pytest.approx(0.25, abs=0.02)


def test_a_rare_class_counts_as_much_as_a_common_one(train, rows):
    # With nothing to see, the best loss is log 2 for balanced classes, and 0.45 for these.
    blank = rows[:48].assign(array=rows["array"][0], label=["AD"] * 8 + ["CN"] * 40)
    history, _ = train(blank, epochs=10, augment=False, batch_size=48, learning_rate=0.02)
    assert history["loss"].iloc[-1] == pytest.approx(np.log(2), abs=0.03)


def test_it_learns_in_a_gpus_mixed_precision(train, monkeypatch):
    monkeypatch.setattr(devices, "working_type", lambda device: torch.bfloat16)
    assert train(epochs=12)[0]["validation_auroc"].iloc[-1] > 0.9


def test_a_compiler_that_fails_changes_nothing(train, monkeypatch, capsys):
    def compile_badly(forward, **_):
        return lambda images: forward(images).detach()  # fails once it has moved the statistics

    monkeypatch.setattr(torch, "compile", compile_badly)
    assert train(compile=True)[1] == train(compile=False)[1]
    assert "Compiling failed" in capsys.readouterr().out


def test_the_trial_step_compiles_what_training_runs_and_a_resume_can_too(
    train, failing_at, monkeypatch
):
    graphs = []
    counting = partial(torch.compile, backend=lambda graph, _: graphs.append(graph) or graph)
    monkeypatch.setattr(torch, "compile", counting)
    monkeypatch.setattr(devices, "working_type", lambda device: torch.bfloat16)
    with failing_at(8, ConnectionError), pytest.raises(ConnectionError):
        train(compile=True)
    assert len(graphs) == 1
    assert train(compile=True)[1] == train(name="undisturbed")[1]


def test_a_resumed_optimiser_has_the_strides_that_cudas_fused_kernel_demands(train, failing_at):
    def strides(tensor):
        return [step for step, side in zip(tensor.stride(), tensor.shape, strict=True) if side > 1]

    def check(adam, *_):
        for weight, state in adam.state.items():
            for other in (weight.grad, state["exp_avg"], state["exp_avg_sq"]):
                assert strides(other) == strides(weight)

    with register_optimizer_step_post_hook(check):
        with failing_at(8, ConnectionError), pytest.raises(ConnectionError):
            train()
        train()


def test_a_loss_that_is_not_finite_names_the_learning_rate(train, tmp_path):
    with pytest.raises(EvenscanError, match=r"finite in epoch 1.*'learning_rate'"):
        train(learning_rate=1e30)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_full_gpu_names_the_batch_size(train, failing_at):
    full = failing_at(1, torch.OutOfMemoryError)
    with full, pytest.raises(EvenscanError, match="'batch_size' below 8"):
        train()


def test_a_class_without_training_samples_is_refused(train, rows):
    with pytest.raises(InputError, match="no training samples of AD"):
        train(rows[rows["label"] == "CN"])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "missing.*converted again"),
        (lambda path: path.write_bytes(b""), "damaged.*Delete it"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"}", b" ", 1)), "damaged"),
        (lambda path: np.save(path, np.array([{}])), "not an array"),
        (lambda path: np.save(path, np.load(path) * np.nan), "not finite"),
        (lambda path: np.save(path, np.load(path)[1:]), "same 'shape'"),
    ],
)
def test_a_bad_array_stops_with_its_cause(train, rows, tmp_path, damage, message):
    copy = tmp_path / "copy.npy"
    shutil.copy(rows["array"][30], copy)
    damage(copy)
    with pytest.raises(InputError, match=message):
        train(rows.replace({rows["array"][30]: str(copy)}))
