import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from skimage.transform import resize

from evenscan import evaluate
from evenscan.errors import InputError
from evenscan.imaging.fingerprint import fingerprint
from evenscan.imaging.loading import load_volume
from evenscan.learning.ensemble import load_ensemble, save_ensemble
from evenscan.learning.familiarity import Familiar
from evenscan.learning.new_scans import probabilities, score_scans
from evenscan.learning.prediction import predict
from evenscan.learning.roster import in_training, write_roster
from evenscan.tables import PROVISIONAL


@pytest.fixture
def scans(rows, tmp_path):
    """The test rows as BIDS, with a localizer and a broken file."""
    folder = tmp_path / "new"
    for row in rows[rows["role"] == "test"].itertuples():
        volume = np.load(row.array).astype(np.float32)
        volume[0, 0, :2] = 0, 1  # so that scaling to [0, 1] changes nothing else
        path = folder / f"sub-{row.patient_id}/anat/sub-{row.patient_id}_T1w.nii"
        path.parent.mkdir(parents=True)
        nib.save(nib.Nifti1Image(900 * volume[::-1], np.diag([-15.0, 15, 15, 1])), path)
    shutil.copy(path, scout := path.with_name("sub-P095_acq-scout_T1w.nii"))
    scout.with_suffix(".json").write_text(json.dumps({"SeriesDescription": "3 Plane Localizer"}))
    path.with_name("sub-P095_T2w.nii").write_bytes(path.read_bytes()[:1000])
    (folder / "dataset_description.json").write_text("{}")
    return folder


def test_the_command_scores_a_copied_folder_and_feeds_evaluate(cli, models, scans, rows, tmp_path):
    copy, out = shutil.copytree(models, tmp_path / "elsewhere/models"), tmp_path / "out/scores.csv"
    said = cli("predict", copy, scans, "--out", out).stdout
    assert "Scored 24 of 26 series for diagnosis (CN, AD), with 2 members." in said
    assert "cannot be recognised" in said
    assert {path.name for path in out.parent.iterdir()} == {"scores.csv", "scores.unscored.csv"}
    reasons = pd.read_csv(out.with_stem("scores.unscored"))["reason"]
    assert sorted(reasons.str.split(":").str[0]) == ["localizer", "not converted"]

    scores = pd.read_csv(out).merge(
        rows.assign(patient_id="sub-" + rows["patient_id"]), "left", "patient_id"
    )
    assert scores["in_training"].isna().all()
    result = evaluate(scores, label="label", reference="CN", score="score", patient="patient_id")
    assert result.figure("raw_auroc")["value"] > 0.9


def test_new_scans_are_converted_as_the_training_scans_were(models, scans, rows, tmp_path):
    volume = np.load(rows["array"][72])
    volume[0, 0, :2] = 0, 1
    np.save(tmp_path / "expected.npy", volume)
    both = pd.concat([rows[72:73], rows[72:73].assign(member=2)])
    logits = predict(models, both.assign(array=str(tmp_path / "expected.npy")))
    scores = score_scans(models, scans, jobs=1).scores.set_index("patient_id")
    expected = (logits["logit_AD"] - logits["logit_CN"]).mean()
    assert scores.loc["sub-P072", "score"] == pytest.approx(expected, abs=0.01)


def test_patients_who_were_trained_on_are_flagged_by_any_identifier(models, scans):
    samples = pd.DataFrame(
        [
            ("1", "1", "sub-P072", "train"),
            ("1", "1", "sub-P076", None),  # a second record number, on a scan that was not matched
            ("sub-P073", "sub-P073", None, "train"),
            ("3", "3", "SUB-p074", "validation"),
            ("3", "5", "sub-P077", None),  # another name, on a copy of the same scan
            ("4", "4", "sub-P075", "test"),
        ],
        columns=["identity", "patient_id", "header_patient_id", "role"],
    ).reset_index(names="sample_id")
    write_roster(models, samples, samples.dropna(subset="role"))
    scored = score_scans(models, scans, jobs=1)
    flagged = scored.scores.loc[scored.scores["in_training"], "patient_id"]
    assert sorted(flagged) == ["sub-P072", "sub-P073", "sub-P074", "sub-P076", "sub-P077"]
    assert "Patients with an identifier of the training data: 5." in str(scored)


def test_nobody_passes_for_unseen_without_a_name_or_by_another_models_roster(models, weights, rows):
    write_roster(models, rows.assign(identity=rows["patient_id"], header_patient_id=None), rows)
    paths = ["P000", "P095", None, "site1/p001", "site1/scan7"]
    flags = [None, None, None, PROVISIONAL, PROVISIONAL]
    names = pd.DataFrame({"patient_id": paths, "source": paths, "flags": flags}, dtype="str")
    assert in_training(models, names).tolist() == [True, False, pd.NA, True, pd.NA]
    other, volumes = {(1, 1): weights[1, 2]}, load_ensemble(models).preprocessing
    save_ensemble(models, other, ["CN", "AD"], volumes, rows, target="diagnosis", average="logits")
    assert in_training(models, names).isna().all()


def test_when_every_series_is_usable_none_is_listed_as_unscored(models, scans, tmp_path):
    scored = score_scans(models, min(scans.glob("sub-*")), tmp_path, jobs=1)
    assert (len(scored.scores), len(scored.unscored)) == (1, 0)


def test_nothing_to_score_is_refused_with_the_reasons(models, scans):
    with pytest.raises(InputError, match=r"(?s)fit for this model.*1  not converted"):
        score_scans(models, scans / "sub-P095/anat/sub-P095_T2w.nii", jobs=1)


@pytest.mark.parametrize("average", ["logits", "probabilities"])
def test_files_average_into_sessions_and_patients_as_the_study_did(models, average):
    samples = pd.DataFrame(
        {
            "series_id": list("abcde"),
            "session_id": ["1", "1", "2", None, None],
            "patient_id": ["A", "A", "A", None, None],
            "modality": "T1",
        }
    )
    odds = np.array([[0.0, 1, 5, -2, 3], [2, 1, 1, -2, -3]])
    ensemble = load_ensemble(models).model_copy(update={"average": average})
    found = probabilities(samples, np.stack([0 * odds + 7, odds + 7], axis=2), ensemble)

    def mean(files):
        return expit(odds[:, files].mean()) if average == "logits" else expit(odds[:, files]).mean()

    assert found["probability_AD"].tolist() == pytest.approx([mean([file]) for file in range(5)])
    assert expit(found["score"]).tolist() == pytest.approx(found["probability_AD"].tolist())
    sessions = [[0, 1], [0, 1], [2], [3], [4]]
    assert found["session_probability_AD"].tolist() == pytest.approx(list(map(mean, sessions)))
    patients = [[0, 1, 2]] * 3 + [[3], [4]]
    assert found["patient_probability_AD"].tolist() == pytest.approx(list(map(mean, patients)))
    assert found["disagreement"].tolist() == pytest.approx(expit(odds).std(axis=0, ddof=1))


def test_a_modality_that_was_never_trained_on_does_not_sway_a_patients_score(models):
    samples = pd.DataFrame({"patient_id": ["A", "A", "B"], "modality": ["T1", "DWI", "DWI"]})
    samples = samples.assign(series_id=list("abc"), session_id=samples["patient_id"])
    familiar = Familiar(levels={"modality": ("T1",)})
    ensemble = load_ensemble(models).model_copy(update={"familiar": familiar})
    found = probabilities(samples, np.array([[[0.0, -2], [0, 9], [0, 1]]]), ensemble)
    for level in ("session", "patient"):
        assert found[f"{level}_probability_AD"].tolist() == pytest.approx(expit([-2, -2, 1]))


def test_the_summary_flags_what_differs_and_holds_nothing_rare():
    trained = pd.DataFrame(
        {
            "patient_id": [f"MRN{number}" for number in range(40)] + ["MRN40"] * 20,
            "manufacturer": ["Siemens"] * 40 + ["Homemade"] * 20,
            "station_name": "St Elsewhere",
            "field_strength": 3.0,
            "header_age": np.linspace(60, 104.37, 60),
            "voxel_size": [0.77] * 5 + [None] * 55,
        }
    )
    familiar = Familiar.of(trained)
    for private in ("MRN", "Homemade", "Elsewhere", "104", "voxel_size"):
        assert private not in familiar.model_dump_json()
    new = pd.DataFrame(
        {
            "manufacturer": ["Siemens", None, "Homemade", "Siemens"],
            "field_strength": [2.89, None, 1.5, 3],
            "header_age": [99, None, 70, 12],
        }
    )
    found = familiar.differences(new).fillna("").tolist()
    assert found == ["", "", "manufacturer, field_strength", "header_age"]


def test_real_heads_look_familiar_but_not_when_turned_cropped_or_inverted(real_data):
    heads = [
        resize(load_volume(path), (24,) * 3) for path in sorted(real_data.glob("ixi/**/*.nii*"))
    ]

    def table(volumes):
        prints = [fingerprint(volume).tobytes() for volume in volumes]
        return pd.DataFrame({"fingerprint": prints, "patient_id": range(len(prints))})

    familiar = Familiar.of(table(heads[::2]))

    def flagged(change):
        return familiar.differences(table(map(change, heads[1::2]))).notna().mean()

    assert flagged(lambda head: head) < 0.05
    assert flagged(lambda head: head[:, :, ::-1]) > 0.9
    assert flagged(lambda head: head[:, :, 12:]) > 0.9
    assert flagged(lambda head: head.max() - head) > 0.9
