"""What each format calls the columns of each table, in order of choice."""

from evenscan.config.data import Format

Layout = dict[str, str]  # our name for a column -> the export's names, separated by spaces

_RPDR_PERSON = {"patient": "EMPI", "mrn": "MRN"}
_TRAITS = {
    "ethnicity": "Ethnic_Group ethnicity",
    "employment": "Employment_status employment",
    "marital_status": "Marital_status marital",
    "religion": "Religion",
    "veteran": "Is_a_veteran veteran_status veteran",
}
_CSV_PERSON = "patient patient_id person_id subject_id empi mrn"

LAYOUTS: dict[Format, dict[str, Layout]] = {
    "rpdr": {
        "patients": {
            **_RPDR_PERSON,
            **_TRAITS,
            "epic_mrn": "EPIC_PMRN",
            "birth_date": "Date_of_Birth",
            "sex": "Gender_Legal_Sex Gender Sex_At_Birth",
        },
        "diagnoses": {**_RPDR_PERSON, "date": "Date", "code": "Code", "system": "Code_Type"},
        "prescriptions": {**_RPDR_PERSON, "date": "Medication_Date", "drug": "Medication"},
        "procedures": {
            **_RPDR_PERSON,
            "date": "Date",
            "code": "Test_Code",
            "accession": "Accession_Number",
            "patient_class": "Inpatient_Outpatient Patient_Class",
        },
    },
    "omop": {
        "patients": {
            "patient": "person_id",
            "mrn": "person_source_value",
            "birth_date": "birth_datetime",
            "birth_year": "year_of_birth",
            "birth_month": "month_of_birth",
            "birth_day": "day_of_birth",
            "sex": "gender_concept_id",
            "source_sex": "gender_source_value",
            "ethnicity": "ethnicity_concept_id",
            "source_ethnicity": "ethnicity_source_value",
        },
        "diagnoses": {
            "patient": "person_id",
            "date": "condition_start_date condition_start_datetime",
            "concept": "condition_concept_id",
            "source_concept": "condition_source_concept_id",
            "code": "condition_source_value",
        },
        "prescriptions": {
            "patient": "person_id",
            "date": "drug_exposure_start_date drug_exposure_start_datetime",
            "concept": "drug_concept_id",
            "source_concept": "drug_source_concept_id",
            "drug": "drug_source_value",
        },
        "procedures": {
            "patient": "person_id",
            "date": "procedure_date procedure_datetime",
            "concept": "procedure_concept_id",
            "code": "procedure_source_value",
        },
        "concepts": {
            "concept": "concept_id",
            "drug": "concept_name",
            "domain": "domain_id",
            "system": "vocabulary_id",
            "code": "concept_code",
            "standard": "standard_concept",
        },
        "ancestors": {"ancestor": "ancestor_concept_id", "descendant": "descendant_concept_id"},
    },
    "csv": {
        "patients": {
            **_TRAITS,
            "patient": _CSV_PERSON.replace("mrn", "id mrn"),
            "mrn": "mrn medical_record_number",
            "birth_date": "birth_date date_of_birth dob",
            "birth_year": "birth_year year_of_birth",
            "sex": "sex gender",
        },
        "diagnoses": {
            "patient": _CSV_PERSON,
            "date": "date diagnosis_date start start_date onset_date",
            "code": "code diagnosis_code icd_code icd icd10 icd10_code",
            "system": "system code_system code_type icd_version",
        },
        "prescriptions": {
            "patient": _CSV_PERSON,
            "date": "date prescription_date medication_date start start_date order_date",
            "drug": "drug drug_name medication medication_name description name",
        },
        "procedures": {
            "patient": _CSV_PERSON,
            "date": "date procedure_date start start_date",
            "code": "code procedure_code cpt_code cpt",
            "accession": "accession accession_number",
            "patient_class": "patient_class",
        },
    },
}

# The columns without which a table is of no use.
REQUIRED = {
    "patients": ("patient",),
    "diagnoses": ("patient", "date", "code"),
    "prescriptions": ("patient", "date", "drug"),
    "procedures": ("patient",),
    "concepts": ("concept", "drug", "system", "code"),
    "ancestors": ("ancestor", "descendant"),
}
