"""Who is who among NIfTI files that follow no convention: the table or the records decide."""

import pandas as pd
import pytest

from evenscan.cohort import label
from evenscan.config.data import Data
from evenscan.config.labelling import Labelling
from evenscan.errors import InputError
from evenscan.imaging.paths import identify


@pytest.fixture
def patients(tmp_path, make_series):
    """Return the patient of each path, or a dash, given a table's lines."""

    def run(paths, lines=None, **settings):
        sources = [f"{path.strip()}.nii.gz" for path in paths]
        found = pd.DataFrame(map(identify, sources)).assign(scan_date=pd.Timestamp("2015-06-20"))
        if lines:
            settings["table"] = tmp_path / "table.csv"
            settings["table"].write_text("\n".join(lines))
        labels = label(make_series(**found, source=sources), Data(**settings), Labelling())
        return labels.patient_id.fillna("-").tolist()

    return run


# Two files of one person and one of another, then the table's names for the two.
LAYOUTS = """
    T1/p01 | FLAIR/p01 | T1/p02 | p01 | p02
    train/p01 | test/p01 | test/p02 | P-01 | P-02
    MCI/p01 | AD/p01 | AD/p02 | p01 | p02
    bl/0042 | m12/0042 | m12/0043 | 42 | 43
    07/t1 | 07/run_8 | 08/t1 | sub-07 | sub-08
    t1_p01 | extra/3D_T1_p01 | t1_p02 | p01 | p02
    p01_t1_mprage_sag_p2_iso_5 | p01_t2_tse_tra_512_7 | p02_t1 | p01 | p02
    0042_Ax_T2_43 | 0042_Sag_CUBE_20190102101500_301 | 0043_T2 | 0042 | 0043
    101_0042_t1 | 101_0042_t2 | 101_0043_t1 | 101_0042 | 101_0043
    p1_t1 | p1_t2 | p1_b_t1 | p1 | p1_b
    T1/t1 | T1/t2 | T2/t1 | T1 | T2
    john_smith/t1_sag | john_smith/flair_ax | mary_jones/t1_sag | John Smith | Mary Jones
    imagesTr/BRATS_001_0000 | imagesTr/BRATS_001_0001 | imagesTr/BRATS_002_0000 | 1 | 2
    sub-AD_01_T1w | sub-AD_01_T2w | sub-AD_02_T1w | sub-AD_01 | sub-AD_02
    AD/p1/t1 | AD/p1/t2 | CN/p1/t1 | AD/p1 | CN/p1
    IXI012-HH-1211-T1 | IXI012-HH-1211-PD | IXI013-HH-1212-T1 | 12 | 13
    Subject001 | Subject001_T2 | Subject002 | 1 | 2
    2020-02-01_1 | 2020-02-02_1 | 2020-02-01_2 | 1 | 2
    case_000_t1 | case_000_t2 | case_001_t1 | 0 | 1
    sub-000_T1w | sub-000_T2w | sub-001_T1w | 0 | 1
    sub-NYU_P01_T1w | sub-NYU_P01_T2w | sub-NYU_P02_T1w | sub-NYU_P01 | sub-NYU_P02
    002_S_0295 | mwp1002_S_0295 | mwp1002_S_0413 | 002_S_0295 | 002_S_0413
    site1/4021 | site2/4021 | site2/4022 | 4021 | 4022
"""


@pytest.mark.parametrize("layout", LAYOUTS.strip().splitlines())
def test_the_tables_identifiers_are_found_in_the_paths(layout, patients):
    *paths, one, other = map(str.strip, layout.split("|"))
    assert patients(paths, ["id,age", f"{one},70", f"{other},60"]) == [one, one, other]


def test_a_path_that_names_nobody_in_the_table_is_left_out(patients):
    paths = ["1/t1", "2/t1", "3/t1", "3b/t1", "w3/t1", "99/run_2"]
    assert patients(paths, ["id,age", "1,70", "2,60", "3,50"]) == list("123---")


def test_numbers_at_another_place_count_as_a_batch_of_other_people(patients):
    paths = ["AD_1", "AD_2", "AD_3", "AD_4", "healthy_old_5", "healthy_old_6", "healthy_old_7"]
    assert patients(paths, ["id,age", *(f"{n},70" for n in range(1, 8))]) == list("1234567")


@pytest.mark.parametrize("groups", [("siteA/", "siteB/"), ("patient_", "control_"), ("AD/", "CN/")])
def test_groups_that_number_their_own_people_stop_the_run(groups, patients):
    paths = [f"{group}{number}" for group in groups for number in (1, 2)]
    with pytest.raises(InputError, match="use the same numbers, add a column 'file'"):
        patients(paths, ["id,age", "1,70", "2,60"])
    assert patients(paths, ["file,id", *map(",".join, zip(paths, "wxyz", strict=True))]) == [
        *"wxyz"
    ]


def test_a_numbered_visit_is_not_taken_for_a_numbered_persons_folder(patients):
    paths = ["1/2/t1", "2/1/t1", "3/1/t1", "99/1/t1"]
    assert patients(paths, ["file,patient", "1,x", "2,y", "3,z"]) == list("xyz-")


@pytest.mark.parametrize("prefix", ["I", ""])
def test_an_image_id_is_found_in_a_folder_or_at_the_end_of_a_name(prefix, patients):
    lines = ["Image Data ID,Subject", f"{prefix}71,x", f"{prefix}72,y"]
    assert patients(["I71/a", "PPMI_MR_S71_I72", "PPMI_MR_S72_I73"], lines) == list("xy-")


def test_columns_of_files_and_patients_decide(patients):
    paths = ["07a/t1", "07b/t1", "p01", "wp01"]
    lines = ["file,patient", "07a,x", "07b,x", "p01.nii.gz,y", "wp01.nii.gz,y"]
    assert patients(paths, lines) == list("xxyy")


@pytest.mark.parametrize(
    "lines",
    [
        ["file,diagnosis", "AD,AD", "CN,CN"],
        ["file,diagnosis", "07a,AD", "07b,AD", "08,CN"],
        ["id,file,diagnosis", "1,07a,AD", "2,07b,AD", "3,08,CN"],
    ],
)
def test_labels_without_patients_stop_the_run(lines, patients):
    with pytest.raises(InputError, match=r"3 NIfTI files.*column 'patient_id'"):
        patients(["AD/07a", "AD/07b", "CN/08"], lines)


def test_the_user_may_vouch_that_each_file_is_another_person(patients):
    lines = ["file,diagnosis", "a,AD", "b,CN"]
    assert patients(["a", "b"], lines, columns={"patient": "file"}) == ["a", "b"]


def test_row_numbers_do_not_replace_the_subjects_of_bids(patients):
    paths = ["sub-1_T1w", "sub-1_T2w"]
    assert patients(paths, ["id,file", f"1,{paths[0]}", f"2,{paths[1]}"]) == ["sub-1", "sub-1"]


def test_a_table_of_visits_does_not_split_a_person_whom_a_convention_names(patients):
    visits = ["OAS1_0061_MR1", "OAS1_0061_MR2"]
    paths = [f"{visit}/RAW/{visit}_mpr-1_anon" for visit in visits]
    assert patients(paths, ["ID,age", *(f"{visit},20" for visit in visits)]) == ["OAS1_0061"] * 2


def test_numbers_that_fit_at_two_places_stop_the_run(patients):
    paths = [f"{person}/volume_{time}" for person in range(1, 13) for time in range(1, 31)]
    with pytest.raises(InputError, match="add a column 'file'"):
        patients(paths, ["id,age", *(f"{person},70" for person in range(1, 41))])


def test_records_link_by_the_path_or_through_the_table(patients, tmp_path, write_export):
    records = write_export(tmp_path / "records", "rpdr", {"0042": [], "0043": []})
    paths = ["0042_T2_3", "0043_T1_301", "0042b_T1"]
    assert patients(paths, records=records) == ["0042", "0043", "-"]
    lines = ["file,patient", "0042b_T1,0042"]
    assert patients(paths, lines, records=records) == ["0042", "0043", "0042"]
