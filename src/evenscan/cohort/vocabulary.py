"""Which lists of evidence a diagnosis code, a drug name or an OMOP concept is on.

The answer is a mask with one bit per list, and each distinct spelling is tested once.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evenscan.cohort.export import Export
from evenscan.config.labelling import Evidence
from evenscan.sheets import fold

Masks = NDArray[np.int64]

UNDERSTOOD = 1 << 62  # set for anything that could have been on a list, whether or not it is

_SYSTEMS = {
    "other": r"drg|proc|pcs|cpt|lmr|oncall|costar|phe(code|was)|ccs",
    "icd9": r"(icd|cim|cie)(cm)?0?9|^(i|dx)?0?9(0|cm)?$|21684011138836(103|42|2)$",
    "icd10": r"(icd|cim|cie)(cm)?10|^(i|dx)?(10|0)(0|cm)?$|21684011138836(90|3)$",
    "snomed": r"snomed|^sct|2168401113883696$",
    "any": r"^(icd|icdcm|na|null|unknown)?$",
}
_SHAPES = {
    "icd9": r"(\d{3}|V\d\d|E\d{3})\d{0,2}",
    "icd10": r"[A-Z]\d[A-Z\d]{1,6}",
    "snomed": r"\d{6,18}",
}
_ICD_OR_SNOMED = "^(?:ICD|CIM|KCD|SNOMED)"  # as OMOP names vocabularies
_PREFIX = re.compile(r"^(ICD|SNOMED|SCT)[-\w ]*: *")  # as i2b2 writes codes


class Vocabulary:
    def __init__(self, lists: Sequence[Evidence]) -> None:
        self._spans = {
            system: [
                (1 << bit, *_span(term))
                for bit, evidence in enumerate(lists)
                for term in getattr(evidence, system)
            ]
            for system in ("icd9", "icd10")
        }
        self._snomed: dict[str, int] = defaultdict(int)
        for bit, evidence in enumerate(lists):
            for code in evidence.snomed:
                self._snomed[code] |= 1 << bit
        self._drugs = {
            1 << bit: _drug_pattern(evidence.drugs)
            for bit, evidence in enumerate(lists)
            if evidence.drugs
        }
        self._concepts = pd.Series(index=pd.Index([], dtype="float64"), dtype="int64")
        self._foreign = pd.Index([], float)  # conditions in neither ICD nor SNOMED
        self._code = lru_cache(1 << 18)(self._test_code)

    def masks(self, rows: pd.DataFrame) -> Masks:
        """Test each row by whichever of a code, a drug name and concepts it has."""
        masks = np.zeros(len(rows), np.int64)
        if "code" in rows:
            masks |= self._code_masks(rows)
            if "source_concept" in rows and len(self._foreign):  # its code is of that vocabulary
                masks[self._foreign.get_indexer(_numbers(rows["source_concept"])) >= 0] = 0
        if "drug" in rows:
            masks |= self._drug_masks(rows["drug"])
        for column in rows.columns.intersection(["concept", "source_concept"]):
            places, concepts = pd.factorize(rows[column], use_na_sentinel=False)
            masks |= self._concepts.reindex(_numbers(concepts), fill_value=0).to_numpy()[places]
        return masks

    def learn_concepts(self, export: Export) -> None:
        """Test an OMOP export's concepts, and let each inherit from its ancestors.

        Nothing is inherited from a class, since ATC's "donepezil and memantine" has plain
        donepezil among its descendants.
        """
        parts, classes = [], pd.Index([], float)
        for batch in export.batches("concepts"):
            domain = batch.get("domain", pd.Series(index=batch.index, dtype="str")).str.lower()
            coded = batch["system"].str.contains(_ICD_OR_SNOMED, case=False)
            foreign = _numbers(batch.loc[(domain == "condition") & ~coded, "concept"])
            self._foreign = self._foreign.union(foreign[foreign > 0].unique())
            if "standard" in batch:
                classes = classes.append(_numbers(batch.loc[batch["standard"] == "C", "concept"]))
            drugs = (domain == "drug") | (domain.isna() & ~coded)
            for rows in (batch[coded & ~drugs].drop(columns="drug"), batch.loc[drugs, ["drug"]]):
                masks = self.masks(rows.drop(columns="concept", errors="ignore"))
                parts.append(pd.Series(masks, _numbers(batch.loc[rows.index, "concept"])))
        if not parts:
            return
        concepts = _united(pd.concat(parts))
        listed = concepts[((concepts & ~UNDERSTOOD) != 0) & ~concepts.index.isin(classes)]
        parts = [concepts]
        for batch in export.batches("ancestors"):
            inherited = listed.reindex(_numbers(batch["ancestor"]), fill_value=0).to_numpy()
            heirs = inherited != 0
            parts.append(pd.Series(inherited[heirs], _numbers(batch.loc[heirs, "descendant"])))
        self._concepts = _united(pd.concat(parts))

    def _code_masks(self, rows: pd.DataFrame) -> Masks:
        masks = np.zeros(len(rows), np.int64)
        systems = rows["system"].fillna("") if "system" in rows else np.full(len(rows), "")
        for name, places in rows.groupby(systems).indices.items():
            system = _system(str(name))
            found, codes = pd.factorize(rows["code"].iloc[places].fillna(""))
            if system == "any" and _are_read_codes(codes):
                continue
            # A vocabulary holds a million SNOMED codes, of which only the listed ones need a look.
            routine = codes.str.fullmatch(_SHAPES["snomed"]) & ~codes.isin(self._snomed)
            tested = np.full(len(codes), UNDERSTOOD if system else 0)
            tested[~routine] = [self._code(code, system) for code in codes[~routine].tolist()]
            masks[places] = tested[found]
        return masks

    def _test_code(self, cell: str, system: str | None) -> int:
        if system in (None, "other"):  # DRG 331 is bowel surgery
            return UNDERSTOOD if system else 0
        cell = re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", _PREFIX.sub("", cell.upper()))
        mask = 0
        for written in re.findall(r"[A-Z\d][A-Z\d.]*", cell):
            code = _undotted(written)
            for name, shape in _SHAPES.items():
                # Numbers belong to the system that is stated; other shapes speak for themselves.
                doubtful = name == "icd9" and system not in ("icd9", "any") and "." not in written
                if re.fullmatch(shape, code) and not doubtful:
                    mask |= UNDERSTOOD | self._lists_of(code, name)
        return mask

    def _lists_of(self, code: str, system: str) -> int:
        if system == "snomed":
            return self._snomed.get(code, 0)
        if system == "icd9":
            code = code.ljust(5, "0")  # a spreadsheet turns 331.0 into 331
        return sum(
            {
                bit
                for bit, first, last in self._spans[system]
                if first <= code and code[: len(last)] <= last
            }
        )

    def _drug_masks(self, names: pd.Series) -> Masks:
        places, distinct = pd.factorize(names, use_na_sentinel=False)
        texts = pd.Series(distinct).str.lower()
        masks: Masks = np.where(texts.str.contains("[a-z]{4}"), UNDERSTOOD, 0)
        texts = texts[texts.str.contains("|".join(self._drugs.values()))]
        for bit, pattern in self._drugs.items():
            masks[texts.index[texts.str.contains(pattern)]] |= bit | UNDERSTOOD
        return masks[places]


def _system(name: str) -> str | None:
    return next((system for system, form in _SYSTEMS.items() if re.search(form, fold(name))), None)


def _are_read_codes(codes: pd.Index) -> bool:
    """Spot Britain's Read codes. Many look like ICD-10, but their G30.. is a heart attack."""
    return bool(codes.str.match(r"\w{1,3}\.\.").mean() > 0.02)


def _undotted(code: str) -> str:
    head, dot, tail = code.partition(".")
    if dot and head.isdigit():
        return head if len(head) > 5 else head.zfill(3) + tail  # 85.0 was 085.0, not 850
    return code.replace(".", "")


def _span(term: str) -> tuple[str, str]:
    first, _, last = term.upper().replace(".", "").partition("-")
    return first, last or first


def _drug_pattern(names: Sequence[str]) -> str:
    """Match whole words, with the endings and joined salts of other languages' spellings."""
    stems = (re.sub(r"(?<=in)e$", "", name.lower()) for name in names)
    words = ("[^a-z]*".join(re.findall(r"[^\W_]+", stem)) for stem in stems)
    return rf"(?:^|[^a-z])(?:{'|'.join(words)})[aeo]?(?:$|[^a-z]|h[iy]dro|hcl|hbr)"


def _numbers(concepts: pd.Series | pd.Index) -> pd.Index:
    texts = pd.Series(concepts)
    return pd.Index(
        texts.where(texts.str.fullmatch(r"\d+(\.0)?")).astype("float64[pyarrow]"), float
    )


def _united(masks: pd.Series) -> pd.Series:
    """Combine the masks of each concept. Concept 0 is OMOP's mark for an unmapped row."""
    masks = masks[masks.index > 0]
    concepts, places = np.unique(masks.index, return_inverse=True)
    united = np.zeros(len(concepts), np.int64)
    np.bitwise_or.at(united, places, masks.to_numpy(np.int64))
    return pd.Series(united, concepts)
