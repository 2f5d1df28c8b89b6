"""Resizing, covariates, image quality and fingerprints."""

import numpy as np
import pytest
from scipy import fft, ndimage
from skimage.transform import resize as reference_resize

from evenscan.config.images import Slices, Volumes
from evenscan.config.revisions import CONVERSION
from evenscan.imaging.covariates import manufacturer
from evenscan.imaging.fingerprint import FREQUENCIES, fingerprint
from evenscan.imaging.resizing import resize
from evenscan.imaging.stack import to_float16
from tests.imaging.planting import classic, enhanced, item, phantom, save_nifti


@pytest.mark.parametrize(
    ("old", "new"), [((70, 9, 33), (20, 40, 33)), ((2, 3, 130), (5, 1, 17)), ((30, 41), (224, 19))]
)
def test_resizing_equals_scikit_image(old, new):
    image = np.random.default_rng(0).random(old)
    np.testing.assert_allclose(resize(image, new), reference_resize(image, new), atol=2e-6)


def test_rounding_to_float16_is_as_close_as_numpy_s():
    values = np.r_[0, 1, np.random.default_rng(0).random(10**5) ** 4].astype(np.float32)
    allowed = np.maximum(abs(values.astype(np.float16) - values), 3.1e-5)
    assert (abs(to_float16(values) - values) <= allowed).all()
    assert to_float16(values)[:2].tolist() == [0, 1]


def test_classic_and_enhanced_files_give_the_same_covariates(converted):
    both = {"SpecificCharacterSet": "ISO_IR 192", "StationName": "Süd", "PatientAge": "018M"}
    old = classic(
        **both,
        SAR=0.25,
        RepetitionTime=2300,
        InversionTime=900,
        ImagingFrequency=123.25,
        PercentSampling=80,
        ScanningSequence=["IR", "GR"],
        SequenceVariant=["SP", "MP"],
        ContrastBolusAgent="Dotarem",
    )
    rates = [
        item(SpecificAbsorptionRateDefinition=name, SpecificAbsorptionRateValue=value)
        for name, value in [("IEC_HEAD", 1.5), ("IEC_WHOLE_BODY", 0.25), ("IEC_LOCAL", 3.0)]
    ]
    agent = [item(CodeMeaning="Gadoterate")]
    new = enhanced(
        classic(**both, EchoPulseSequence="GRADIENT", ContrastBolusAgentSequence=agent),
        MRTimingAndRelatedParametersSequence=[
            item(RepetitionTime=2300, SpecificAbsorptionRateSequence=rates)
        ],
        MRModifierSequence=[item(InversionRecovery="YES", InversionTimes=900, Spoiling="RF")],
        MRImagingModifierSequence=[item(TransmitterFrequency=123.25)],
        MRFOVGeometrySequence=[item(PercentSampling=80)],
    )
    truth = {
        "station_name": "Süd",
        "header_age": 1.5,
        "manufacturer": "Siemens",
        "sar": 0.25,
        "repetition_time": 2300,
        "echo_time": 5,
        "inversion_time": 900,
        "imaging_frequency": 123.25,
        "percent_sampling": 80,
        "scanning_sequence": "GR_IR",
        "sequence_variant": "MP_SP",
        "contrast_agent": "yes",
    }
    assert converted(old + new)[list(truth)].to_dict("records") == [truth, truth]


def test_old_units_and_odd_values_are_put_right(converted):
    series = converted(
        classic(
            MagneticFieldStrength=15000,
            ImagingFrequency=638_700_000,
            ContrastBolusAgent="NONE",
            PatientBirthDate="19500102",
            PatientID="",
        )
    )
    shown = ["field_strength", "imaging_frequency", "contrast_agent", "header_age"]
    assert series.loc[0, shown].tolist() == [1.5, 63.87, "no", pytest.approx(70, abs=0.01)]
    assert series["patient_id"].isna().all()


def test_spellings_of_a_manufacturer_are_unified():
    spellings = ["Siemens Healthineers", "GE MEDICAL SYSTEMS", "GEMS", "TOSHIBA_MEC", "Genius Ltd"]
    assert list(map(manufacturer, spellings)) == ["Siemens", "GE", "GE", "Canon", "Genius Ltd"]


@pytest.mark.parametrize("side", [16, 96])
def test_quality_measures_find_planted_noise_blur_and_size(archive, converted, side):
    noise = np.random.default_rng(0).normal(size=(64, 64, 8))
    head = np.pad(np.full((48, 48, 8), 1000.0), [(8, 8), (8, 8), (0, 0)])
    volumes = [
        head + 20 * noise,
        ndimage.gaussian_filter(head, 2),
        head,
        np.minimum(head, np.roll(head, 24, 0) * (np.arange(64) > 31)[:, None, None]),
    ]
    for number, volume in enumerate(volumes):
        save_nifti(archive / f"sub-{number}.nii", volume)
    noisy, blurred, sharp, halved = converted(settings=Volumes(shape=(side,) * 3)).itertuples()
    assert noisy.signal_to_noise == pytest.approx(50, rel=0.2)
    assert sharp.signal_to_noise > 500
    assert blurred.sharpness < 0.6 * sharp.sharpness
    assert halved.head_coverage / sharp.head_coverage == pytest.approx(0.5, abs=0.1)


def test_the_fingerprint_is_the_lowest_cosine_coefficients_at_any_size():
    volume = phantom().astype(float)
    lowest = fft.dctn(volume, norm="ortho")[FREQUENCIES]
    np.testing.assert_allclose(fingerprint(volume), lowest / np.linalg.norm(lowest), atol=1e-3)
    again = fingerprint(3 * resize(volume, (30, 30, 30)) + 50)
    assert again.astype(float) @ fingerprint(volume) > 0.99
    assert not fingerprint(np.full((5, 5, 5), 3.0)).any()


def test_a_change_in_the_output_comes_with_a_new_revision(converted):
    """If this fails on purpose, raise `revisions.CONVERSION` and record the new figures."""
    (row,) = converted(classic(), Volumes(shape=(7, 20, 9))).itertuples()
    found = row.voxels.mean(dtype=float), row.signal_to_noise, row.sharpness, row.head_coverage
    assert found == pytest.approx({3: (0.4318, 126.78, 0.04378, 0.865)}[CONVERSION], rel=1e-3)


def test_one_number_gives_every_side_and_sides_are_bounded():
    assert (Volumes(shape=32).shape, Slices(shape=64).shape) == ((32, 32, 32), (64, 64))
    with pytest.raises(ValueError, match="512"):
        Volumes(shape=9600)
