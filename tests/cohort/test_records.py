"""Reading exports, and linking scans to the people in them."""

import pandas as pd
import pytest

from evenscan.cohort import label
from evenscan.config.data import Data, Records
from evenscan.config.labelling import Labelling
from evenscan.errors import InputError
from evenscan.sheets import delimited, reading
from evenscan.synthetic.hospital import write_hospital

LEAD = "EMPI|MRN_Type|MRN"
RPDR = {
    "Dem": f"""{LEAD}|Gender|Date_of_Birth|Ethnic_Group|Is_a_veteran
100|MGH, BWH|0011, 0012|Male|6/20/1940|No - Non Hispanic|No, Never Served or Is Currently Active
200|MGH|0021|Female|1/2/1950|Yes - Hispanic|Yes
300|BWH|0021|Unknown-U|1/2/1960|Declined|Unknown
400|MGH|21|Female|1/2/1960||""",
    "Dia": f"""{LEAD}|Date|Diagnosis_Name|Code_Type|Code
100|NWH|0013|1/2/2015|"Alzheimer's, late|ICD10|G30.1
200|MGH|0021|1/2/2015|Cut 2" long|ICD10|G31.84""",
    "Med": f"{LEAD}|Medication_Date|Medication",
    "Mrn": "Enterprise_Master_Patient_Index|EPIC_PMRN|MGH_MRN|FH_MRN\n100|9100|0011|0014",
    "Rdt": f"""{LEAD}|Date|Test_Code|Accession_Number|Inpatient_Outpatient
200|MGH|0021|6/20/2015|70553|A2|Inpatient
200|MGH|0021|6/20/2015|70544|A2|Inpatient
200|MGH|0021|6/20/2015|71045|A3|Inpatient
100|MGH|0011|6/20/2015|70551|A1|Outpatient""",
}


@pytest.fixture
def rpdr(tmp_path):
    for name, text in RPDR.items():
        (tmp_path / f"AB12_{name}.txt").write_text(text)
    return Records(folder=tmp_path)


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)


def test_several_mrns_become_one_patient(rpdr, scanned):
    labels = scanned(rpdr, ["100", "0011", "0012", "0013", "0014", "9100"])
    assert set(labels.person_id) == {"100"}
    assert set(labels.diagnosis) == {"AD"}


def test_a_scan_of_nobody_or_of_two_people_is_no_control(rpdr, scanned):
    labels = scanned(rpdr, ["999", None, "0021", "11", "21"])
    nobody = "not in the records"
    assert list(labels.reason[:4]) == [nobody, nobody, "linked to two people", nobody]
    assert list(labels.person_id) == ["", "", "", "", "400"]
    assert list(labels.diagnosis) == ["", "", "", "", "CN"]


def test_an_accession_number_links_settles_or_contradicts(rpdr, scanned):
    labels = scanned(rpdr, ["anonymous", "0021", "0011"], accession_number="A2")
    assert list(labels.person_id) == ["200", "200", ""]
    assert labels.reason.iloc[2] == "linked to two people"
    by_mrn = rpdr.model_copy(update={"link_by": ("mrn",)})
    assert list(scanned(by_mrn, ["0011", "100"], accession_number="A2").person_id) == ["100", ""]


def test_zeros_lost_from_every_scan_are_forgiven(rpdr, scanned):
    assert list(scanned(rpdr, ["11", "14"]).person_id) == ["100", "100"]


def test_zeros_lost_from_one_table_make_no_controls(tmp_path, scanned):
    write(
        tmp_path,
        patients="patient_id,sex\n12,F\n13,M",
        diagnoses="patient_id,date,code\n0012,2015-01-01,G30.9",
        prescriptions="patient_id,date,drug",
    )
    labels = scanned(Records(format="csv", folder=tmp_path), ["0012", "0013"])
    assert list(labels.diagnosis) == ["AD", "CN"]


def test_covariates_come_from_demographics_and_orders(rpdr, scanned):
    labels = scanned(rpdr, ["100", "200", "300"], accession_number=[None, "A2", None])
    columns = ["sex", "ethnicity", "veteran", "procedure", "cpt_code_count", "patient_class"]
    assert labels[columns].astype(object).fillna("").to_numpy().tolist() == [
        ["M", "Non-Hispanic", "No", "70551", 1, "Outpatient"],
        ["F", "Hispanic", "Yes", "70553", 2, "Inpatient"],
        [""] * 6,
    ]
    assert labels.age.iloc[0] == pytest.approx(75, abs=0.01)


def test_omop_follows_ancestors_source_values_and_birth_years(tmp_path, scanned):
    write(
        tmp_path,
        PERSON="person_id,year_of_birth,gender_concept_id,gender_source_value\n"
        + "".join(f"{number},1945,0,male\n" for number in range(1, 6)),
        CONCEPT="concept_id,concept_name,domain_id,vocabulary_id,concept_code\n"
        "7,Alzheimer's,Condition,SNOMED,26929004\n8,A rare form,Condition,SNOMED,999999001\n"
        "9,memantine,Drug,RxNorm,6719\n10,Newbrand,Drug,RxNorm,331\n"
        "11,Allergy to donepezil,Condition,SNOMED,999999002",
        CONCEPT_ANCESTOR="ancestor_concept_id,descendant_concept_id\n7,8\n9,10",
        CONDITION_OCCURRENCE="person_id,condition_concept_id,condition_start_date,"
        "condition_source_value\n1,8,2015-01-01,\n3,0,2015-01-01,331.83\n4,11,2015-01-01,",
        DRUG_EXPOSURE="person_id,drug_concept_id,drug_exposure_start_date\n2,10,2015-01-01",
    )
    labels = scanned(Records(format="omop", folder=tmp_path), ["1", "2", "3", "4", "005"])
    assert list(labels.diagnosis) == ["AD", "AD", "MCI", "CN", ""]
    assert labels.age.iloc[0] == pytest.approx(69.97, abs=0.01)
    assert labels.sex.iloc[0] == "M"


def test_a_drug_inherits_nothing_from_a_class_of_combinations(tmp_path, scanned):
    write(
        tmp_path,
        person="person_id,year_of_birth\n1,1945",
        concept="concept_id,concept_name,domain_id,vocabulary_id,concept_code,standard_concept\n"
        "7,donepezil and memantine,Drug,ATC,N06DA52,C\n8,donepezil,Drug,RxNorm,135447,S",
        concept_ancestor="ancestor_concept_id,descendant_concept_id\n7,8",
        condition_occurrence="person_id,condition_concept_id,condition_start_date\n",
        drug_exposure="person_id,drug_concept_id,drug_exposure_start_date\n1,8,2015-01-01",
    )
    assert scanned(Records(format="omop", folder=tmp_path), "1").diagnosis.item() == "MCI"


def test_a_column_map_reads_any_layout(tmp_path, scanned):
    write(tmp_path, dx_1="Fall;Tag;ICD\na;13.01.2015;331,83\nb;14.01.2015;I10, G30.9")
    write(tmp_path, dx_2="Fall;Tag;ICD\nc;13.01.2015;ICD10:I10")
    diagnoses = {"file": "dx_*.csv", "patient": "Fall", "date": "Tag", "code": "ICD"}
    records = Records(
        format="csv", folder=tmp_path, diagnoses=diagnoses, patients=None, prescriptions=None
    )
    assert list(scanned(records, "abcd").diagnosis) == ["MCI", "AD", "CN", ""]
    assert Data(records=records).files() == [tmp_path / "dx_1.csv", tmp_path / "dx_2.csv"]
    assert Data(records={"folder": tmp_path / "absent"}).files() == []


def test_an_ambiguous_date_names_file_column_and_setting(tmp_path, write_export, scanned):
    records = write_export(tmp_path, "csv", {"a": [("ICD10", "G30", "01/07/2016")]})
    with pytest.raises(InputError, match=r"conditions\.csv.*'START'.*data\.date_order"):
        scanned(records, "a")
    assert scanned(records, "a", date_order="mdy").diagnosis.item() == "AD"
    assert scanned(records, "a", date_order="dmy").diagnosis.item() == ""


def test_any_row_of_the_file_can_settle_the_date_order(tmp_path, write_export, scanned):
    history = [("ICD10", "G30", "01/07/2016"), ("ICD10", "R51", "01/25/2016")]
    assert scanned(write_export(tmp_path, "csv", {"a": history}), "a").diagnosis.item() == "AD"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("medications", None, "no table of prescriptions"),
        ("medications", "PATIENT,START,drug\na,2015-01-01,997223", "no row has a drug's name"),
        ("conditions", "PATIENT,START,CODE\na,2015-01-01,Dementia", "no row has an ICD"),
        ("conditions", "PATIENT,START,CODE\nz,2015-01-01,G30", "not in the table of patients"),
        ("conditions", "PATIENT,START,CODE\na,2015-01-01,I10\n,2015-01-01,G30", "no patient"),
        ("conditions", "PATIENT,START,CODE\n1.23E+11,2015-01-01,G30", r"conditions\.csv.*rounded"),
        ("conditions", "PATIENT,When,CODE\na,2015-01-01,G30", "data.records.diagnoses.date"),
        ("conditions", "", "empty"),
    ],
)
def test_an_export_that_would_hide_cases_is_refused(
    name, text, message, tmp_path, write_export, scanned
):
    records = write_export(tmp_path, "csv", {"a": []})
    (tmp_path / f"{name}.csv").unlink()
    if text is not None:
        write(tmp_path, **{name: text})
    with pytest.raises(InputError, match=message):
        scanned(records, "a")


@pytest.mark.parametrize(
    ("form", "folder", "name", "columns", "injured"),
    [
        ("csv", "synthea", "conditions.csv", ["PATIENT", "START", "CODE"], 8),
        (
            "omop",
            "omop",
            "CONDITION_OCCURRENCE.csv",
            ["person_id", "condition_start_date", "condition_source_value"],
            4,
        ),
    ],
)
def test_real_exports(form, folder, name, columns, injured, real_data, scanned):
    folder = real_data / "records" / folder
    rows = pd.read_csv(folder / name, dtype=str)[columns].set_axis(["who", "day", "code"], axis=1)
    records = Records(format=form, folder=folder)
    hurt = rows.who[rows.code.isin(["110030002", "62106007", "62564004", "230690007"])].unique()
    assert len(hurt) == injured
    assert scanned(records, hurt).reason.str.startswith("excluded").all()
    ill = rows[rows.code.isin(["26929004", "230265002"]) & ~rows.who.isin(hurt)]
    labels = scanned(records, ill.who, scan_date=pd.to_datetime(ill.day).array)
    assert set(labels.diagnosis) == {"AD"}


def test_the_demo_hospital_is_recovered_exactly(tmp_path, make_series):
    truth = write_hospital(tmp_path, patients=100)
    series = make_series(
        patient_id=truth.mrn, scan_date=truth.scan_date, accession_number=truth.accession_number
    )
    labels = label(series, Data(records={"folder": tmp_path / "data/records"}), Labelling())
    assert set(truth.diagnosis.fillna("")) == {"CN", "MCI", "AD", ""}
    assert list(labels.diagnosis.fillna("")) == list(truth.diagnosis.fillna(""))
    assert list(labels.left_out.notna()) == list(truth.diagnosis.isna())
    linked = truth.course != "unlinked"
    assert labels.patient_id[~linked].isna().all()
    columns = ["patient_id", "age", "sex", "cpt_code_count"]
    pd.testing.assert_frame_equal(
        labels.loc[linked, columns], truth.loc[linked, columns], check_dtype=False
    )


def test_the_command_adds_diagnosis_and_reason(rpdr, tmp_path, cli):
    scans, out = tmp_path / "scans.csv", tmp_path / "out.csv"
    scans.write_text(
        "Scans\n\nPatient ID;Scan date;note\n0011;20.06.2015;x\n7;20.06.2015;y\n100;?;z"
    )
    done = cli("label", scans, tmp_path, "--format", "rpdr", "--out", out)
    table = pd.read_csv(out, dtype=str).fillna("")
    assert table[["patient_id", "note", "diagnosis", "reason"]].to_numpy().tolist() == [
        ["0011", "x", "AD", "AD diagnosis by 365 days after the scan"],
        ["7", "y", "", "not in the records"],
        ["100", "z", "", "no readable scan date"],
    ]
    assert "Labelled 1 of 3 scans" in done.stdout
    wrong = cli("label", scans, tmp_path, "--format", "omop", "--out", out, status=2)
    assert "condition_occurrence" in wrong.stderr


def test_parquet_exports_and_late_proof_of_the_date_order(tmp_path, scanned, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 1)
    monkeypatch.setattr(delimited, "BLOCK", 16)
    rows = "1,01/07/2016,G30\n" + "2,01/01/2015,I10\n" * 250 + "2,01/25/2015,I10"
    write(tmp_path, diagnoses="patient,date,code\n" + rows)
    (tmp_path / "medications").mkdir()
    drugs = pd.DataFrame(
        {"patient": [2.0], "date": pd.Timestamp("2015", tz="UTC"), "drug": "Exelon"}
    )
    drugs.to_parquet(tmp_path / "medications/part-0.snappy.parquet")
    records = Records(format="csv", folder=tmp_path, patients=None)
    assert list(scanned(records, "12").diagnosis) == ["AD", "MCI"]


def test_a_read_code_for_a_heart_attack_is_not_alzheimers(tmp_path, scanned):
    write(
        tmp_path,
        person="person_id,year_of_birth\n1,1945\n2,1945",
        concept="concept_id,concept_name,domain_id,vocabulary_id,concept_code\n"
        "7,Infarction,Condition,Read,G301000\n8,Infarction,Condition,SNOMED,57054005",
        condition_occurrence="person_id,condition_concept_id,condition_start_date,"
        "condition_source_concept_id,condition_source_value\n"
        "1,8,2015-01-01,7,G301000\n2,0,2015-01-01,0,F00.1",
        diagnoses="patient,date,code\n1,2015-01-01,G30..00\n1,2015-01-01,G301.00",
    )
    omop = Records(format="omop", folder=tmp_path, prescriptions=None)
    assert list(scanned(omop, "12").diagnosis) == ["CN", "AD"]
    with pytest.raises(InputError, match="no row has an ICD"):
        scanned(Records(format="csv", folder=tmp_path, prescriptions=None, patients=None), "1")


def test_a_hospital_without_one_prescription_is_refused(tmp_path, write_export, scanned):
    records = write_export(tmp_path, "rpdr", {f"p{number}": [] for number in range(100)})
    (tmp_path / "X_Med.txt").write_text("EMPI|Medication_Date|Medication\n")
    with pytest.raises(InputError, match="no rows, though there are 100 patients"):
        scanned(records, ["p1"])


def test_an_anonymised_scan_date_does_not_make_a_case_a_control(tmp_path, write_export, scanned):
    records = write_export(tmp_path, "rpdr", {"p": [("ICD10", "G30.9", -10)]})
    labels = scanned(records, "pp", scan_date=pd.to_datetime(["1900-01-01", "1925-06-20"]))
    assert set(labels.reason) == {"no readable scan date"}
