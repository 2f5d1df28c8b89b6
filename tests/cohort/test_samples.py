"""Protocol names, the choice of series, and the counts of the flow chart."""

import csv
import json

import pandas as pd
import pytest

from evenscan import simplify_protocol, tables
from evenscan.cohort import build_samples, flow_counts
from evenscan.config.labelling import Labelling

NAMES = {
    "FLAIR_AX": "AX_FLAIR_T2|AX_FLAIR|AX_T2_FLAIR|AXIAL_FLAIR|FLAIR_AXIAL|FLAIR_AX|"
    "t2_tirm_tra_dark-fluid|AXFLAIR",
    "T1_SAG": "Sag T1 FLAIR|SagT1SE|t1_tse_sag|Sag IR-FSPGR",
    "MPRAGE_COR": "t1_mprage_sag_p2_MPR_Cor|CORONAL MP-RAGE",
    "T2_AX": "OAx T2 frFSE|t2_tse_tra_512|T2W_TSE transversal",
    "PD": "PDW_TSE|Proton density",
    "DWI": "eDW_SSh|FA colour|"
    "dADC|ep2d_diff_3scan_trace|DTI_30dir|Apparent Diffusion Coefficient (mm2/s)",
    "SWI": "SWAN|T2* GRE|T2 EG|T2 Star, copy of FLAIR|VEN_BOLD|t2_fl2d_hemo",
    "BOLD": "rsfMRI|task-rest_bold",
    "LOCALIZER": "3-pl T2* FGRE|AAHead_Scout|SURVEY|3 Plane Loc",
    "OTHER": "gre_field_mapping|3D TOF|Cerebral Blood Flow|Screen Save||corpus callosum",
}


@pytest.fixture
def samples_of(make_series):
    def build(labels=None, choice=None, **columns):
        series = make_series(**columns)
        series.attrs = {"files": 9, "skipped": {"not DICOM": 1}}
        labels = series[["series_id", "patient_id"]].assign(**{"left_out": None, **(labels or {})})
        return build_samples(series, tables.LABELS.conform(labels)[::-1], Labelling(series=choice))

    return build


@pytest.mark.parametrize("simple", NAMES)
def test_spellings_become_one_name(simple):
    names = NAMES[simple].split("|")
    assert {name: simplify_protocol(name) for name in names} == dict.fromkeys(names, simple)


def test_real_names_get_their_authors_modality(real_data):
    accepted = {"T1": "T1 MPRAGE", "T2": "T2 FLAIR", "": "FLAIR", "PD": "PD", "T2*": "T2 SWI"}
    accepted |= {"Diffusion": "DWI", "Functional": "BOLD", "Localizer": "LOCALIZER"}
    with (real_data / "protocol-names/flywheel.csv").open() as file:
        right = [
            simplify_protocol(name).split("_")[0]
            in accepted[weighting if intent == "Structural" else intent].split()
            for name, intent, weighting, *_ in csv.reader(file)
            if intent in ("Structural", "Functional", "Localizer")
        ]
    assert len(right) == 443
    assert sum(right) / len(right) >= 0.93


def test_geometry_gives_the_plane_and_timing_speaks_for_a_silent_name(samples_of):
    samples = samples_of(
        series_description=["AX T1", "Series 2", "Series 3", None, "study", "study", None],
        plane="COR",
        scanning_sequence=["SE", "SE_IR", "SE", "GR_IR", "EP", "EP", None],
        repetition_time=[4000, 9000, 4000, 2300, 8000, 2000, None],
        echo_time=[100, 120, 100, 3, 90, 30, None],
        inversion_time=[None, 2500, None, 900, None, None, None],
        b_value=[None] * 4 + [1000, None, None],
        time_points=[1] * 5 + [200, 1],
        mr_acquisition_type=["2D"] * 3 + ["3D"] + ["2D"] * 3,
    )
    kinds = ["T1", "FLAIR", "T2", "MPRAGE", "DWI", "BOLD", "OTHER"]
    assert list(samples.protocol) == [f"{kind}_COR" for kind in kinds]


def test_unwanted_series_are_left_out_with_their_reason(samples_of):
    rows = [
        ("T1", "ORIGINAL_PRIMARY_M", "BRAIN", "MRI BRAIN AND CSPINE", ""),
        ("localizer", None, None, None, "localizer"),
        ("gre_field_mapping", None, None, None, "field map"),
        ("SWI", "ORIGINAL_PRIMARY_P_ND", None, None, "phase image"),
        ("T1", "ORIGINAL_PRIMARY_I_FFE_I_FFE", None, None, "phase image"),
        ("sub-1_part-phase_T2starw", None, None, None, "phase image"),
        ("T2 sag", None, "CSPINE", "MRI BRAIN AND CSPINE", "other body part"),
        ("T2 sag lumbar", None, "HEAD", None, "other body part"),
        ("T2", None, None, "MRI KNEE LEFT", "other body part"),
        ("T2", None, None, "NEURO^L-SPINE", "other body part"),
        ("fMRI left foot", None, None, None, ""),
        ("T2", None, None, "Rochester study", ""),
        ("T2", None, "NECK", "MRI BRAIN", ""),
        ("T2 hippocampus", None, "HEADNECK", None, ""),
        ("T1 in phase", None, None, None, ""),
    ]
    names = ["series_description", "image_type", "body_part", "study_description", "expected"]
    columns = pd.DataFrame(rows, columns=names)
    expected = list(columns.pop("expected"))
    assert list(samples_of(**columns).left_out.fillna("")) == expected
    assert samples_of(choice={"leave_out": []}, **columns).left_out.isna().all()
    only = samples_of(choice={"modalities": ["T1"]}, **columns)
    assert list(only.left_out.isna()) == [True] + [False] * 13 + [True]


def test_headers_fill_age_and_sex_and_a_table_wins_the_rest(samples_of):
    labels = {"age": [70.5, None], "sex": ["F", None], "manufacturer": ["GE", None]}
    samples = samples_of(labels, header_age=[70, 60], header_sex="M", manufacturer="Siemens")
    assert samples[["age", "sex"]].to_numpy().tolist() == [[70.5, "F"], [60, "M"]]
    assert list(samples.manufacturer.fillna("")) == ["GE", ""]


def test_a_slice_study_keeps_each_patients_earliest_usable_series(samples_of):
    samples = samples_of(
        patient_id=list("pppq"),
        scan_date=pd.to_datetime(["2012", "2011", "2010", None]),
        problem=[None, None, "damaged: /secret/path", None],
        array=["a", "b", None, "d"],
        stored_slices=[3, 2, None, 1],
    )
    used = samples[samples.left_out.isna()]
    assert used[["array", "slice"]].to_numpy().tolist() == [["b", 0], ["b", 1], ["d", 0]]
    assert set(samples.left_out.dropna()) == {
        "not the patient's first series",
        "not converted: damaged",
    }
    assert flow_counts(samples)["steps"][-1]["series"] == 2


def test_the_flow_accounts_for_every_series(samples_of, tmp_path):
    labels = {
        "patient_id": ["p", "p", "p", None, "r", "s"],
        "left_out": [None, None, None, "not in the records", "excluded: stroke", None],
        "diagnosis": ["AD", "AD", "AD", None, None, "CN"],
    }
    samples = samples_of(
        labels,
        patient_id=list("pppqrs"),
        array=[None, *"bcdef"],
        problem=["gap: 5 slices"] + [None] * 5,
        series_description=["T1", "scout", "T1", "scout", "T1", "T1"],
    )
    tables.SAMPLES.write(samples, tmp_path / "samples.parquet")
    flow = json.loads(json.dumps(flow_counts(tables.SAMPLES.read(tmp_path / "samples.parquet"))))
    assert (flow["files"], flow["skipped"]) == (9, {"not DICOM": 1})
    assert [
        (
            step["step"],
            step["series"],
            step["patients"],
            [row["reason"] for row in step["left_out"]],
        )
        for step in flow["steps"]
    ] == [
        ("found", 6, 4, []),
        ("converted", 5, 4, ["not converted: gap"]),
        ("linked", 4, 3, ["not in the records"]),
        ("labelled", 3, 2, ["excluded: stroke"]),
        ("in the cohort", 2, 2, ["localizer"]),
    ]
    assert {row["diagnosis"]: row["series"] for row in flow["diagnoses"]} == {"AD": 1, "CN": 1}


def test_a_bids_suffix_or_folder_outranks_the_name(samples_of):
    files = ["func/sub-1_task-x_bold", "anat/sub-1_T1w", "fmap/sub-1_dir-AP_epi", "sub-1_T1w"]
    samples = samples_of(
        source=[f"{file}.nii.gz" for file in files],
        series_description=["face localizer", "MPRAGE", "cmrr_epi_inv", "series 3"],
    )
    assert list(samples.modality) == ["BOLD", "MPRAGE", "OTHER", "T1"]
    assert list(samples.left_out.fillna("")) == ["", "", "field map", ""]
