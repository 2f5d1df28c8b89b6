"""Each series' modality and protocol, and whether its kind of image belongs in the cohort."""

import re
from collections.abc import Callable

import pandas as pd

from evenscan.cohort.protocols import FIELD_MAP, kind_of, kinds_by_timing, words
from evenscan.config.labelling import SeriesChoice

_HEAD = re.compile(
    r"brain|head|skull|cr[aâ]n[ie]|cerebr|enc[eé]ph|kopf|hirn|sch[aä]e?del|\bt[eê]te|hersen|"
    r"hippoc|\biac|pituit|orbit|\b(f ?mri|bold|task|motor)\b"  # a task may be to move a foot
)
_ELSEWHERE = re.compile(
    r"spine|cervical|thora[cx]|lumbar|sacr(um|al)|rachis|carotid|plexus|cardiac(?! (gat|trig))|"
    r"breast|abdom|kidney|renal|mrcp|pancrea|pelvi|prostat|uter(us|ine)|rectum|shoulder|extremity|"
    r"\b([hbl]ws|neck|chest|heart|liver|hips?|knees?|ankle|foot|elbow|wrist|leg|thigh|tmj|fetal)\b"
)
_PHASE = re.compile(
    r"(?<! in| of|out|opp|sed) (phase|pha|ph) (images? |map )?(\d+ )?$| (part phase|filt pha) "
)
# Someone has looked at a BIDS file, so its suffix outranks the name typed at the scanner.
_BIDS_SUFFIXES = {"T1w": "T1", "T2w": "T2", "FLAIR": "FLAIR", "PDw": "PD", "T2starw": "SWI"}
_BIDS_SUFFIXES |= {"dwi": "DWI", "bold": "BOLD", "asl": "OTHER", "m0scan": "OTHER"}


def describe(series: pd.DataFrame, choice: SeriesChoice) -> pd.DataFrame:
    """Return each series' `modality` and `protocol`, and why it is `left_out`, if it is."""
    name = series["series_description"].fillna(series["protocol_name"])
    image_type = "_" + series["image_type"].fillna("").str.upper() + "_"
    timed = kinds_by_timing(series)
    kind = _each(name, kind_of).astype("str")
    # Some makers put the whole examination's name in ProtocolName, so timing comes before it.
    kind = kind.fillna(timed.mask(timed == "OTHER"))
    kind = kind.fillna(_each(series["protocol_name"], kind_of).astype("str")).fillna("OTHER")
    source = series["source"].fillna("")
    curated = source.str.extract(r"sub-[^/]+_([^/_]+)\.nii")[0].map(_BIDS_SUFFIXES)
    # No suffix says scout or MPRAGE. A functional localizer is a task, though, and no scout.
    finer = ((kind == "LOCALIZER") & (curated != "BOLD")) | ((kind == "MPRAGE") & (curated == "T1"))
    kind = kind.mask(curated.notna() & ~finer, curated)
    kind = kind.mask(source.str.contains("(?:^|/)fmap/sub-"), FIELD_MAP)
    kind = kind.mask((kind == "T1") & (timed == "MPRAGE"), timed)
    kind = kind.mask(kind.isin(["PD", "T2"]) & timed.isin(["PD", "T2", "FLAIR"]), timed)
    dual = (kind == "PD") & name.str.contains("dual|double", case=False)  # may be gradient echoes
    kind = kind.mask(dual & timed.isin(["T1", "SWI"]), timed)
    kind = kind.mask(image_type.str.contains("LOCALIZER"), "LOCALIZER")
    kind = kind.mask(image_type.str.contains("FIELD_?MAP|B[01]_?MAP"), FIELD_MAP)
    modality = kind.replace(FIELD_MAP, "OTHER")

    phase = _each(name, lambda text: bool(_PHASE.search(words(text)))).astype(bool)
    unwanted = {
        "localizer": kind == "LOCALIZER",
        "field map": kind == FIELD_MAP,
        "phase image": image_type.str.contains("_(?:P|PHASE|PHASE MAP|I|IMAGINARY)_")
        | source.str.contains("_part-(?:phase|imag)_")
        | (phase & ~image_type.str.contains("_(?:M|MAGNITUDE)_")),
        "other body part": _elsewhere(series),
    }
    rules: dict[str, pd.Series] = {reason: unwanted[reason] for reason in choice.leave_out}
    if choice.modalities:
        rules["other modality"] = ~modality.isin(choice.modalities)
    if choice.planes:
        rules["other plane"] = ~series["plane"].isin(choice.planes)
    left_out = pd.Series(index=series.index, dtype="str")
    for reason, applies in rules.items():
        left_out = left_out.mask(applies & left_out.isna(), reason)
    protocol = (modality + "_" + series["plane"]).fillna(modality)
    return pd.DataFrame({"modality": modality, "protocol": protocol, "left_out": left_out})


def _elsewhere(series: pd.DataFrame) -> pd.Series:
    """Tell which series are not of the head, by the most specific field that names a part."""

    def names_another_part(text: object) -> float | None:
        if _HEAD.search(spaced := words(text)):
            return 0
        return 1 if _ELSEWHERE.search(spaced) else None

    fields = ["series_description", "body_part", "protocol_name", "study_description"]
    said = pd.DataFrame({f: _each(series[f], names_another_part) for f in fields}, dtype=float)
    # BodyPartExamined often follows the coil, so NECK alone does not outweigh a brain study.
    coil = series["body_part"].str.upper().eq("NECK") & (said.iloc[:, 2:].min(axis="columns") == 0)
    said.loc[coil, "body_part"] = None
    return said.bfill(axis="columns").iloc[:, 0] == 1


def _each(texts: pd.Series, read: Callable[[object], object]) -> pd.Series:
    places, distinct = pd.factorize(texts, use_na_sentinel=False)
    return pd.Series([read(text) for text in distinct]).iloc[places].set_axis(texts.index)
