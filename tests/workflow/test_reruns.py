import json
import os
import re
import shutil

import pandas as pd

from evenscan import tables

INGEST = {"scan", "index_part", "convert_shard", "gather", "cross_check", "label", "samples"}
MATCH = {"match_member", "balance", "match"}
TRAIN = {"train_member", "save_models", "predict", "attribute"}
EVALUATE = {"aggregate", "report", "all"}
REUSED = "already trained"


def test_a_finished_run_leaves_nothing_to_do_and_records_its_origins(finished):
    assert not finished.planned()
    provenance = json.loads((finished / "results/provenance.json").read_text())
    assert provenance["config"]["volumes"]["shape"] == [16, 16, 16]
    assert provenance["versions"]["pandas"] == pd.__version__
    assert len(provenance["seeds"]["main"]) == 1
    assert len(provenance["inputs"]["results"]["records"]) == 5


def test_a_matching_edit_reruns_matching_and_what_follows(finished):
    finished.configure(matching={"max_per_patient": 1})
    assert set(finished.planned("match")) == MATCH
    assert set(finished.planned()) == MATCH | TRAIN | EVALUATE
    assert "Params have changed" in finished.run("--dry-run")

    output = finished.run("match")
    assert "Ahead: 1 training with" in output
    assert "results/balance.html" in output
    assert not (finished / "results/report").exists()
    assert (finished / "results/outdated-report/index.html").exists()
    assert set(finished.planned()) == TRAIN | EVALUATE


def test_a_run_that_is_told_to_stop_early_shows_no_old_result(finished):
    finished.configure(matching={"max_per_patient": 1})
    assert "AUROC" not in finished.run("--until", "match_member")


def test_an_idle_run_gives_the_results_again_but_only_if_they_are_current(finished):
    assert re.search(r"(?s)Nothing to be done.*Adjusted AUROC.*index.html", finished.run())
    finished.configure(matching={"max_per_patient": 1})
    for arguments in (["samples"], ["--omit-from", "match_member"], ["--until", "gather"]):
        assert "AUROC" not in finished.run(*arguments)


def test_a_run_that_would_overlook_config_edits_is_refused(finished):
    finished.configure(matching={"max_per_patient": 1})
    for forced in ([], ["--forcerun", "report"]):
        output = finished.run("--rerun-triggers", "mtime", *forced, status=2)
        assert "Leave that option out" in output
        assert "AUROC" not in output


def test_a_pretrained_file_is_an_input_of_training(fresh):
    (fresh / "start.safetensors").touch()
    model = {"depth": 18, "width": 64, "pretrained": "start.safetensors"}
    fresh.configure(models={"tiny": model}, studies={"main": {"sample": "slice"}})
    assert re.search(r"rule train_member:\n +input: .*start.safetensors", fresh.run("--dry-run"))


def test_a_model_edit_never_matches(finished):
    finished.configure(models={"tiny": {"learning_rate": 0.01}})
    assert set(finished.planned()) == TRAIN | EVALUATE


def test_a_labelling_edit_never_converts(finished):
    finished.configure(labelling={"horizon_days": 100})
    assert set(finished.planned()) == {"label", "samples"} | MATCH | TRAIN | EVALUATE


def test_one_more_member_is_one_more_training(finished):
    finished.configure(studies={"main": {"members": 2}})
    planned = finished.planned()
    assert (planned["train_member"], planned["match_member"]) == (1, 1)
    assert not INGEST & set(planned)


def test_neither_a_study_that_cannot_run_nor_a_repeat_costs_a_training(finished, undisturbed):
    finished.configure(studies={"probe": {"target": "shoe_size"}, "repeat": {}})
    assert "probe could not run. There is no column 'shoe_size'" in finished.run()
    assert "shoe_size" in (finished / "results/report/index.html").read_text()
    assert finished.metrics().query("experiment == 'main'").equals(undisturbed.metrics())
    assert REUSED in finished.logs("logs/repeat/train_member/*")


def test_a_configfile_replaces_the_projects_config(finished):
    shutil.copy(finished / "config/config.yaml", finished / "other.yaml")
    finished.configure(studies={"extra": {}})
    assert not finished.planned("--configfile", "other.yaml")


def test_without_snakemakes_records_all_is_checked_and_nothing_redone(finished, undisturbed):
    shutil.rmtree(finished / ".snakemake")
    assert set(finished.planned()) == {"records"} | INGEST | MATCH | TRAIN | EVALUATE
    finished.run()
    assert finished.count("Converted", "logs/convert_shard/*") == 0
    assert REUSED in finished.logs("logs/main/train_member/*")
    assert finished.metrics().equals(undisturbed.metrics())


def test_changed_records_are_noticed(finished, hospital):
    shutil.copytree(hospital / "records", finished / "records")
    finished.configure(data={"records": {"folder": "records"}})
    finished.run("samples")
    assert not finished.planned("samples")
    diagnoses = finished / "records/Synthetic_Dia.txt"
    before = diagnoses.stat()
    diagnoses.write_bytes(diagnoses.read_bytes().replace(b"G30.9", b"R51.9"))
    os.utime(diagnoses, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert set(finished.planned("samples")) == {"records", "label", "samples"}


def test_a_growing_archive_converts_only_what_is_new(fresh, hospital, cli):
    visits = sorted((hospital / "images").iterdir())[10:18]
    archive = fresh / "archive"
    fresh.configure(data={"images": "archive"})

    def convert(*arguments):
        fresh.run("results/series.parquet", *arguments)
        series = tables.SERIES.read(fresh / "results/series.parquet")
        return series, fresh.count("Converted", "logs/convert_shard/*")

    for visit in visits[:5]:
        shutil.copytree(visit, archive / "2020" / visit.name)
    before, _ = convert()
    for visit in visits[5:]:
        shutil.copytree(visit, archive / "2020/late" / visit.name)
    shutil.rmtree(archive / "2020" / visits[0].name)
    after, converted = convert()
    new, gone = (
        ~a["series_id"].isin(b["series_id"]) for a, b in [(after, before), (before, after)]
    )
    assert converted == new.sum() >= 6
    assert set(before.loc[gone, "accession_number"]) == {visits[0].name}

    cli("clean", cwd=fresh.folder)
    kept = {str(path.relative_to(fresh / "results")) for path in fresh.folder.rglob("*.npy")}
    assert kept == set(after["array"].dropna())

    largest = max((archive / "2020" / visits[1].name).rglob("*"), key=os.path.getsize)
    with largest.open("r+b") as file:  # overwritten in place, which no folder shows
        file.seek(-30_000, os.SEEK_END)
        file.write(bytes(4000))
    assert not fresh.planned("results/series.parquet")
    assert convert("--config", "check_every_file=True")[1] == 1
    assert not fresh.planned("results/series.parquet")
