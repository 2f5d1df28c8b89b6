"""Ready-made tables by patient, session, visit and file."""

import pandas as pd
import pytest

from evenscan.cohort import label
from evenscan.config.data import Data
from evenscan.config.labelling import Labelling
from evenscan.errors import InputError


@pytest.fixture
def attach(tmp_path, make_series):
    def run(text, settings=None, **columns):
        (path := tmp_path / "table.csv").write_text(text)
        labels = label(make_series(**columns), Data(table=path, **settings or {}), Labelling())
        return labels.fillna(dict.fromkeys(("diagnosis", "left_out", "patient_id"), ""))

    return run


def test_participants_need_no_diagnosis(real_data, make_series):
    names = sorted(path.name for path in (real_data / "ixi").glob("sub-*"))
    data = Data(table=real_data / "ixi/participants.tsv")
    labels = label(make_series(patient_id=names), data, Labelling())
    assert "diagnosis" not in labels
    assert (labels.age.notna() & labels.sex.isin(["F", "M"])).sum() == 181


def test_columns_get_plain_names_and_types(attach):
    text = "Subject ID;MMSE Score;Site;Gender;Array;Zip\n"
    text += "01;28,5;guys;female;x;02114\n02;n/a;Guys;M;y;1"
    labels = attach(text, patient_id=["sub-01", "sub-02", "sub-03"])
    assert list(labels.mmse_score.fillna(0)) == [28.5, 0, 0]
    assert labels.site.nunique() == 1
    assert list(labels.sex[:2]) == ["F", "M"]
    assert (labels.table_array[0], labels.zip[0]) == ("x", "02114")
    assert list(labels.left_out) == ["", "", "not in the table"]


ADNI = """RID,PTID,EXAMDATE,DX_bl,AGE,Years_bl,PTGENDER,DX
295,002_S_0295,2010-01-01,CN,70,0,Male,CN
295,002_S_0295,2010-04-01,CN,70,0.25,Male,
295,002_S_0295,2012-01-01,CN,70,2,Male,Dementia
413,002_S_0413,2010-01-01,LMCI,80,0,Female,MCI
"""


@pytest.mark.parametrize("name", ["002_S_0295", "sub-ADNI002S0295"])
def test_a_scan_takes_the_nearest_diagnosed_visit_in_the_window(name, attach):
    days = pd.Timestamp("2012-01-01") + pd.to_timedelta([-640, -181, -180, 180, 181], unit="D")
    labels = attach(ADNI, patient_id=name, scan_date=days)
    assert list(labels.diagnosis) == ["CN", "", "AD", "AD", ""]
    assert list(labels.left_out != "") == [False, True, False, False, True]
    assert list(labels.age.dropna()) == [70, 72, 72]
    assert set(labels.patient_id) == {"002_S_0295"}


def test_a_coded_sheet_is_read_by_roster_number(attach):
    labels = attach(
        "RID,EXAMDATE,DIAGNOSIS\n295,2010-01-01,3.0\n413,2010-01-01,1",
        {"rename_diagnoses": {1: "CN", 3: "AD"}, "visit_window_days": 400},
        patient_id=["002_S_0295", "002_S_0413"],
        scan_date=pd.Timestamp("2011-01-01"),
    )
    assert list(labels.diagnosis) == ["AD", "CN"]


def test_oasis_sessions_are_found_in_paths_and_share_a_patient(attach):
    text = """Subject ID,MRI ID,Group,M/F,Age
OAS2_0001,OAS2_0001_MR1,Nondemented,M,87
OAS2_0001,OAS2_0001_MR2,Demented,M,88"""
    names = [f"OAS2_0001_MR{visit}" for visit in (1, 2, 3)]
    labels = attach(text, patient_id=names, source=[f"{name}/RAW/mpr-1.nii" for name in names])
    assert list(labels.diagnosis) == ["CN", "AD", ""]
    assert list(labels.patient_id) == ["OAS2_0001"] * 3


def test_oasis_3_visits_are_timed_in_days_from_entry(attach):
    text = "OASISID,days_to_visit,CDRTOT\nOAS30001,0,0\nOAS30001,722,0.5"
    settings = {"columns": {"diagnosis": "CDRTOT"}, "rename_diagnoses": {0: "CN", 0.5: "MCI"}}
    sources = [f"sub-OAS30001/ses-d{day:04}/anat/T1w.nii.gz" for day in (129, 757, 2430)]
    labels = attach(text, settings, patient_id="sub-OAS30001", source=sources)
    assert list(labels.diagnosis) == ["CN", "MCI", ""]


def test_bids_sessions_belong_to_their_participant(attach):
    text = "participant_id,session_id,diagnosis\nsub-1,ses-01,CN\nsub-1,ses-02,AD\nsub-2,ses-01,MCI"
    sources = ["sub-1/ses-02/anat/a.nii", "sub-2_ses-01_T1w.nii", "sub-2/ses-02/anat/a.nii"]
    labels = attach(text, patient_id=["sub-1", "sub-2", "sub-2"], source=sources)
    assert list(labels.diagnosis) == ["AD", "MCI", ""]


@pytest.mark.parametrize(
    ("sessions", "paths"),
    [
        ("bl m24 m48", "p_bl_T1 p_m24_T1 p_m48_T1"),
        ("1 2 3", "p/visit1/2 p_tp02_run_1 p/visit_3/1"),
        ("visit1 visit2 visit3", "p_ses-visit1 p_ses-visit2 p_ses-visit3"),
        ("T1 T2 T3", "p/T1/t2 p/T2/t1 p/T3/t1"),
    ],
)
def test_a_path_names_its_own_session_and_no_other(sessions, paths, attach):
    first, second, third = sessions.split()
    text = f"id,session,diagnosis\np,{first},CN\np,{second},AD\nq,{third},MCI"
    labels = attach(text, patient_id="p", source=[f"{path}.nii" for path in paths.split()])
    assert list(labels.diagnosis) == ["CN", "AD", ""]


def test_a_date_outranks_a_word_that_looks_like_a_session(attach):
    text = "id,session,date,diagnosis\np,pre,2010-01-01,CN\np,post,2014-01-01,AD"
    labels = attach(
        text, patient_id="p", source=["p/t1_post.nii"], scan_date=pd.Timestamp("2010-01-01")
    )
    assert list(labels.diagnosis) == ["CN"]


def test_files_are_found_by_name_folder_or_longer_path(attach):
    text = "file,patient,diagnosis\nb,p,CN\nI77,p,MCI\nD:\\images\\x\\T1.nii,q,AD\n"
    text += "/images/y/T1.nii,r,CN"
    sources = ["a/b.nii.gz", "ADNI/I77/1.dcm", "x/T1.nii.gz", "z/T1.nii"]
    labels = attach(text, patient_id=list("klmn"), source=sources)
    assert list(labels.diagnosis) == ["CN", "MCI", "AD", ""]
    assert list(labels.patient_id) == ["p", "p", "q", ""]


def test_a_file_name_that_patients_share_does_not_join_them(attach):
    text = "id,file,diagnosis,age\np,T1.nii,CN,89+\nq,T1.nii,AD,70"
    labels = attach(text, patient_id=["p", "q"], source=["p/T1.nii", "q/T1.nii"])
    assert labels[["patient_id", "diagnosis", "age"]].to_numpy().tolist() == [
        ["p", "CN", 89],
        ["q", "AD", 70],
    ]


def test_rows_that_disagree_give_no_label(attach):
    text = "id,date,diagnosis,mmse\np,2010-01-01,CN,30\np,2010-01-01,AD,30\n"
    text += "q,2010-01-01,CN,30\nq,2010-01-01,CN,29"
    labels = attach(text, patient_id=["p", "q"], scan_date=pd.Timestamp("2010-01-01"))
    assert list(labels.diagnosis) == ["", "CN"]
    assert "disagree" in labels.left_out[0]
    assert pd.isna(labels.mmse[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,diagnosis\np,CN\np,AD", "several rows"),
        ("id,age\np,about 70", "'age' should hold numbers"),
        ("id,diagnosis\nq,CN", "No row belongs to any scan.*'id'"),
        ("who,diagnosis\np,CN", "data.columns.patient"),
        ("id,visit date,diagnosis\np,01/02/2010,CN", r"table\.csv.*'visit date'.*date_order"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(text, message, attach):
    with pytest.raises(InputError, match=message):
        attach(text, patient_id=["p"])


def test_a_table_adds_to_records_which_still_exclude(attach, tmp_path, write_export):
    histories = {"p": [("ICD10", "G30", 0)], "q": [("ICD10", "I63.9", 0)], "r": []}
    settings = {"records": write_export(tmp_path / "records", "csv", histories)}
    scans = {"patient_id": list("pqr"), "scan_date": pd.Timestamp("2015-06-20")}
    labels = attach("id,apoe,age\np,2,60\nq,1,", settings, **scans)
    assert list(labels.diagnosis) == ["AD", "", "CN"]
    assert list(labels.apoe.fillna(-1)) == [2, 1, -1]
    assert list(labels.age.round()) == [60, 70, 70]
    labels = attach("id,diagnosis\np,MCI\nq,MCI", settings, **scans)
    assert list(labels.diagnosis) == ["MCI", "", ""]
    assert list(labels.left_out) == ["", "excluded: stroke", "not in the table"]


def test_usual_columns_are_found_despite_a_remark_and_known_as_copies(attach):
    text = "Subject,Age (months),Age (years),Sex (M/F),Group\np1,840,70,f,AD"
    labels = attach(text, patient_id=["p1"])
    assert (labels.age[0], labels.sex[0]) == (70, "F")
    assert labels.attrs["copies"] == {"age_years": "age", "sex_m_f": "sex", "group": "diagnosis"}
    assert labels.attrs["identifiers"] == ["subject"]
    assert "age" not in attach("Subject,Age (at onset)\np1,60", patient_id=["p1"])


def test_a_patient_typed_in_two_cases_is_one_person(attach):
    labels = attach("file,patient\na.nii,p1\nb.nii,P1", source=["a.nii", "b.nii"])
    assert list(labels.patient_id) == ["p1", "p1"]


def test_a_table_may_name_people_by_their_whole_folder(attach):
    sources = ["X001_left/t1.nii", "X002_right/t1.nii"]
    text = "id,diagnosis\nX002_right,AD\nX001_left,CN"
    labels = attach(text, patient_id=["X001", "X002"], source=sources)
    assert list(labels.diagnosis) == ["CN", "AD"]


@pytest.mark.parametrize("at_root", [True, False])
def test_bids_sessions_files_give_each_session_its_age_and_label(tmp_path, make_series, at_root):
    rows = {"sub-1": ["ses-a\t70\tCN", "ses-b\t74\tAD"], "sub-2": ["ses-a\tn/a\tn/a"]}
    files = {
        "participants.tsv": "participant_id\tage\tsex\nsub-1\t70\tF\nsub-2\t60\tM\nsub-3\t50\tF"
    }
    if at_root:
        lines = [f"{name}\t{row}" for name in rows for row in rows[name]]
        files["sessions.tsv"] = "\n".join(["participant_id\tsession_id\tage\tcdr", *lines])
    else:
        for name, lines in rows.items():
            (tmp_path / name).mkdir()
            header = "session_id\tage\tcdr" if name == "sub-2" else "Session ID\tAge\tCDR"
            files[f"{name}/{name}_sessions.tsv"] = "\n".join([header, *lines])
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    scans = ["sub-1/ses-a", "sub-1/ses-b", "sub-1/ses-c", "sub-2/ses-a", "sub-3", "sub-4"]
    series = make_series(patient_id=[x[:5] for x in scans], source=[f"{x}/t.nii" for x in scans])
    data = Data(table=tmp_path / "participants.tsv", columns={"diagnosis": "CDR"})
    labels = label(series, data, Labelling())
    assert list(labels.age.fillna(0)) == [70, 74, 0, 0, 50, 0]
    assert list(labels.diagnosis.fillna("")) == ["CN", "AD", "", "", "", ""]
    assert list(labels.sex[:5]) == list("FFFMF")
    assert list(labels.left_out.notna()) == [False] * 5 + [True]
    assert set(data.files()) == {tmp_path / name for name in files}


def test_sessions_files_keep_their_usual_names_beside_a_tables_own(tmp_path, make_series):
    (table := tmp_path / "participants.csv").write_text("code,status\nsub-1,CN\nsub-2,CN")
    (tmp_path / "sessions.tsv").write_text("participant_id,session_id,dx\nsub-1,ses-a,AD")
    series = make_series(patient_id=["sub-1", "sub-2"], source=["1/ses-a/t.nii", "2/ses-a/t.nii"])
    data = Data(table=table, columns={"patient": "code", "diagnosis": "status"})
    assert list(label(series, data, Labelling()).diagnosis) == ["AD", "CN"]


def test_a_column_may_hold_numbers_by_participant_and_text_by_session(tmp_path, make_series):
    (table := tmp_path / "participants.tsv").write_text("participant_id,dose\nsub-1,1\nsub-2,2")
    (tmp_path / "sessions.tsv").write_text("participant_id,session_id,dose\nsub-1,ses-a,high")
    series = make_series(patient_id=["sub-1", "sub-2"], source=["sub-1/ses-a/t.nii", "sub-2/t.nii"])
    labels = label(series, Data(table=table), Labelling())
    assert (labels.dose.dtype, labels.dose[0]) == ("str", "high")


def test_an_age_is_read_in_the_units_of_its_sidecar(attach, tmp_path):
    (tmp_path / "table.json").write_text('{"age": {"Units": "month"}}')
    assert attach("participant_id,age\np,840", patient_id=["p"]).age.item() == 70
