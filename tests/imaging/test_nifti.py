"""NIfTI files, what their paths say, and slices of 4D series."""

import gzip
import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from evenscan.config.images import Slices, Volumes
from evenscan.errors import InputError
from evenscan.imaging.conversion import convert
from evenscan.imaging.covariates import from_sidecar
from evenscan.imaging.loading import load_volume
from evenscan.imaging.paths import identify
from tests.imaging.planting import (
    ORIENTATIONS,
    SHAPE,
    classic,
    enhanced,
    expected,
    phantom,
    save,
    save_nifti,
)


@pytest.mark.parametrize(
    ("path", "patient", "session"),
    [
        ("sub-01/anat/sub-01_T1w.nii.gz", "sub-01", "sub-01"),
        ("rawdata/sub-01/ses-2/anat/sub-01_ses-2_T1w.nii", "sub-01", "sub-01_ses-2"),
        (
            "ADNI/002_S_0295/fMRI/2011-06-02_07_56_36.0/I2/a.nii",
            "002_S_0295",
            "002_S_0295_2011-06-02",
        ),
        ("ADNI_002_S_0295_MR_MPRAGE_br_raw.nii", "002_S_0295", "002_S_0295"),
        ("sub-1_ce-post_T1w.nii", "sub-1", "sub-1"),
        ("sub-20110312/anat/sub-20110312_T1w.nii", "sub-20110312", "sub-20110312"),
        ("OAS1_0001_MR2/RAW/mpr-1.hdr", "OAS1_0001", "OAS1_0001_MR2"),
        ("OAS30001_MR_d0129/anat1/a.nii", "OAS30001", "OAS30001_d0129"),
        ("T1/IXI012-HH-1211-T1.nii.gz", "IXI012", "IXI012"),
    ],
)
def test_a_convention_names_the_patient_and_session(path, patient, session):
    found = identify(path)
    assert (found["patient_id"], found["session_id"], found["flags"]) == (patient, session, None)


@pytest.mark.parametrize(
    ("path", "patient", "session"),
    [
        ("p01/t1_sag.nii", "p01", "p01"),
        ("p01/p01_T1w.nii", "p01", "p01"),
        ("p01_visit2_flair.nii", "p01", "p01_visit2"),
        ("site1/FLAIR/01/2019-01-02.nii", "site1/01", "site1/01/2019-01-02"),
        ("AD/1.nii", "AD/1", "AD/1"),
        ("sub-AD_01_T1w.nii", "sub-AD_01", "sub-AD_01"),
        ("t1.nii", "t1", "t1"),
    ],
)
def test_any_other_path_is_only_shortened_and_flagged(path, patient, session):
    found = identify(path)
    assert (found["patient_id"], found["session_id"]) == (patient, session)
    assert found["flags"] == "patient_from_path"


def test_masks_and_pet_are_skipped_and_the_path_names_the_contrast(archive, converted):
    masks = ["p01_seg", "masks/p01", "p01/aparc+aseg", "p01/wmparc"]
    for name in ["FLAIR/p01", "T1/p01_t1ce", "sub-2/pet/sub-2_pet", *masks]:
        save_nifti(archive / f"{name}.nii")
    series = converted()
    assert series["series_description"].tolist() == ["FLAIR", "t1ce"]
    assert series.attrs["skipped"] == {"mask or segmentation": 4, "not MR": 1}


def test_a_subject_of_two_bids_datasets_is_provisional(archive, converted):
    for name in ["a/sub-1/sub-1", "a/sub-2/sub-2", "b/sub-1/sub-1"]:
        save_nifti(archive / f"{name}_T1w.nii")
    series = converted()
    assert series["patient_id"].tolist() == ["a/sub-1", "sub-2", "b/sub-1"]
    assert series["flags"].eq("patient_from_path").tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("form", "name"),
    [
        (nib.Nifti1Pair, "a.img"),
        (nib.Nifti1Pair, "a.img.gz"),
        (nib.Nifti2Pair, "A.IMG"),
        (nib.Nifti2Image, "a.nii.gz"),
    ],
)
def test_pairs_and_nifti_2_are_read_and_new_voxels_are_seen(archive, converted, form, name):
    for volume in (phantom(), phantom()[::-1]):
        image = form(-volume[::-1].astype(">i2"), np.diag([-1, 1, 1, 1]))
        image.header.set_slope_inter(-2, 5)
        image.to_filename(archive / name)
        np.testing.assert_allclose(converted()["voxels"].item(), expected(volume), atol=1e-3)
        np.testing.assert_array_equal(load_volume(archive / name), 2 * volume + 5)


def test_a_file_that_does_not_tell_left_from_right_is_only_audited(archive, converted):
    nib.save(nib.AnalyzeImage(phantom().astype(np.int16), np.eye(4)), archive / "analyze.img")
    image = nib.Nifti1Image(phantom(), np.eye(4))
    image.set_qform(np.diag([-1, 1, 1, 1]), code=1, update_affine=False)
    nib.save(image, archive / "both.nii")
    unknown, disputed = converted()["problem"]
    assert "left and right are unknown" in unknown
    assert "disagree on left and right" in disputed
    assert load_volume(archive / "analyze.img").shape == SHAPE


def test_sidecars_are_inherited_and_edits_to_them_are_seen(archive, converted):
    image = save_nifti(archive / "sub-1/anat/sub-1_acq-x_T1w.nii.gz")
    save_nifti(archive / "derivatives/tool/sub-1/anat/sub-1_T1w.nii")
    general = {"Manufacturer": "GE MEDICAL SYSTEMS", "RepetitionTime": 2.3, "EchoTime": 0.1}
    (archive / "T1w.json").write_text(json.dumps(general))
    (archive / "acq-y_T1w.json").write_text('{"FlipAngle": 9}')
    (own := image.with_name("sub-1_acq-x_T1w.json")).write_text('{"EchoTime": 0.003}')
    series = converted()
    shown = ["manufacturer", "repetition_time", "echo_time", "series_description"]
    assert series[shown].to_numpy().tolist() == [["GE", 2300, 3, "acq-x_T1w"]]
    assert series["flip_angle"].isna().all()
    assert series.attrs["skipped"] == {"BIDS derivatives": 1, "sidecar": 3}
    own.write_text("{")
    assert converted().loc[0, ["echo_time", "flags"]].tolist() == [100, "damaged_sidecar"]


def test_the_lowest_b_value_stands_for_a_diffusion_file(archive, converted):
    save_nifti(archive / "sub-1_dwi.nii.gz", [phantom()[::-1], phantom(), phantom(seed=1)])
    (archive / "sub-1_dwi.bval").write_text("1000 0 0\n")
    np.testing.assert_allclose(converted()["voxels"].item(), expected(phantom()), atol=1e-3)


def test_bad_files_get_problems(archive, converted):
    volume = phantom().astype(np.float32)
    save_nifti(archive / "non-finite.nii", np.where(volume > 1000, np.nan, volume))
    save_nifti(archive / "constant.nii", 0 * volume)
    save_nifti(archive / "single slice.nii", volume[:, :, :1])
    nib.save(nib.Nifti1Image(volume, None), archive / "geometry.nii")
    nib.save(
        nib.Nifti1Image(np.zeros(SHAPE, "u1,u1,u1").view([(x, "u1") for x in "RGB"]), np.eye(4)),
        archive / "colour.nii",
    )
    labels = nib.Nifti1Image(volume, np.eye(4))
    labels.header.set_intent("label")
    nib.save(labels, archive / "unsupported.nii")
    nib.save(labels, archive / "empty.img")
    (archive / "empty.img").unlink()
    sound = save_nifti(archive / "damaged.nii").read_bytes()
    (archive / "damaged.nii").write_bytes(sound[:-10])
    (archive / "damaged-empty.nii").write_bytes(b"")
    packed = gzip.compress(sound, compresslevel=0)
    (archive / "damaged-cut.nii.gz").write_bytes(packed[:-100])
    (archive / "damaged-bits.nii.gz").write_bytes(packed[:-100] + b"\1\2\3" + packed[-97:])
    (archive / "too large.nii").write_bytes(sound[:42] + b"\xff\x7f" * 3 + sound[48:])
    series = converted()
    assert len(series) == 12
    for source, problem in zip(series["source"], series["problem"], strict=True):
        assert source.startswith(problem.partition(":")[0])


def bright_places():
    """Return 10 time points in which each slice is flat, with a value that names it."""
    values = np.random.default_rng(0).permutation(10 * SHAPE[2]).reshape(10, -1) * 10
    volumes = [np.broadcast_to(row, SHAPE).astype(np.uint16) for row in values]
    for volume in volumes:
        volume[0, -1] += 5  # the left front corner
    return volumes


@pytest.mark.parametrize("orientation", ORIENTATIONS[::13])
def test_slices_are_axial_and_drawn_from_the_brightest(archive, converted, orientation):
    save_nifti(archive / "sub-1_bold.nii.gz", bright_places(), orientation)
    datasets = [
        dataset
        for time, volume in enumerate(bright_places())
        for dataset in classic(
            volume, orientation, SeriesInstanceUID="2.25.5", TemporalPositionIdentifier=time
        )
    ]
    series = converted(enhanced(datasets), Slices(shape=SHAPE[:2], per_series=12))
    from_dicom, slices = series["voxels"]
    np.testing.assert_array_equal(from_dicom, slices)
    assert (slices.shape, slices.dtype) == ((12, *SHAPE[:2]), np.float16)
    assert series["stored_slices"].tolist() == [12, 12]
    names = set(np.round(slices[:, 3, 3].astype(float) * 159.5))
    assert len(names) == 12
    assert names < set(range(144, 160))
    assert (slices[:, 0, -1] > slices[:, 3, 3]).all()


def test_slices_need_enough_of_a_4d_series(archive, converted):
    save_nifti(archive / "sub-1_bold.nii")
    save_nifti(archive / "sub-2_bold.nii", bright_places())
    flat, short = converted(settings=Slices())["problem"]
    assert flat.startswith("not 4D:")
    assert short.startswith("too few slices:")
    assert "are 16, not 700. Lower slices.per_series" in short


def test_any_single_image_can_be_loaded(tmp_path):
    np.save(tmp_path / "array.npy", phantom())
    save(classic(orientation=ORIENTATIONS[9]), tmp_path / "folder")
    files = [
        *save(enhanced(classic()), tmp_path),
        save_nifti(tmp_path / "a.nii", None, ORIENTATIONS[20]),
    ]
    for path in [*files, tmp_path / "array.npy", tmp_path / "folder"]:
        np.testing.assert_array_equal(load_volume(path), phantom())
    for path in files:
        series = convert(path, tmp_path / "out", Volumes(shape=SHAPE))
        assert series["source"].tolist() == [path.name]
        assert pd.notna(series["array"].item())
    for path, cause in [(tmp_path, "3 MR series"), (tmp_path / "none.nii", "No such file")]:
        with pytest.raises(InputError, match=cause):
            load_volume(path)


def test_a_bids_scans_table_gives_the_date(archive, converted):
    for kind in ("T1w", "T2w"):
        save_nifti(archive / f"sub-1/ses-a/anat/sub-1_ses-a_{kind}.nii")
    (archive / "sub-1/ses-a/sub-1_ses-a_scans.tsv").write_text(
        "filename\tacq_time\nanat/sub-1_ses-a_T2w.nii\tn/a\n"
        "anat/sub-1_ses-a_T1w.nii\t2019-03-04T10:11:12\n"
    )
    assert converted()["scan_date"].tolist() == [pd.Timestamp("2019-03-04"), pd.NaT]
    (archive / "sub-1/sub-1_sessions.tsv").write_text("session_id\tacq_time\nses-a\t2019-03-03")
    assert converted()["scan_date"].dt.day.tolist() == [4, 3]
    (archive / "sub-1/sub-1_sessions.tsv").write_text("session_id\tacq_time\nses-a\t03/04/2019")
    assert converted()["flags"].fillna("").tolist() == ["", "damaged_sidecar"]


def test_bids_names_the_agent_and_an_anatomical_repetition_time(archive, converted):
    for agent in ("gad", "none", "pre"):
        save_nifti(archive / f"sub-1_ce-{agent}_T1w.nii")
    (archive / "T1w.json").write_text('{"RepetitionTimeExcitation": 0.008}')
    series = converted()
    assert series["contrast_agent"].tolist() == ["yes", "no", "no"]
    assert set(series["repetition_time"]) == {8}


def test_a_name_tells_of_contrast_where_the_header_is_silent():
    names = {"T1+C no angle": "yes", "T1 KM": "yes", "T1 GADO": "yes", "t1ce": "yes"}
    names |= {"T1 C+": "yes", "T1 avant gado": "no", "T1_PRE_GD": "no", "T2+CISS": "no"}
    told = {name: from_sidecar({"SeriesDescription": name})["contrast_agent"] for name in names}
    assert told == names
