"""Each kind of fault, planted in a generated series."""

import copy
import struct

import imagecodecs
import numpy as np
import pandas as pd
import pytest
from pydicom import encaps, uid
from pydicom.pixels.encoders import RLELosslessEncoder
from scipy.spatial.transform import Rotation

from evenscan.config.images import Volumes
from tests.imaging.planting import (
    ORIENTATIONS,
    SHAPE,
    classic,
    decimals,
    enhanced,
    expected,
    item,
    new_uid,
    phantom,
    pixels_of,
    save,
    save_nifti,
)

SOUND = expected(phantom())
ENCODERS = {
    uid.JPEGLosslessSV1: lambda x: imagecodecs.jpeg8_encode(x, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda x: imagecodecs.jpeg2k_encode(x, codecformat="j2k"),
    uid.HTJ2KLossless: lambda x: imagecodecs.htj2k_encode(x, reversible=True),
}
both_forms = pytest.mark.parametrize("form", [list, enhanced])


def assert_sound(series, truth=SOUND, flags=None, tolerance=1e-3):
    (row,) = series[series["problem"].isna()].itertuples()
    np.testing.assert_allclose(row.voxels, truth, atol=tolerance)
    assert (row.flags if pd.notna(row.flags) else None) == flags


def kinds(series):
    return sorted(series["problem"].dropna().str.partition(":")[0])


def repeat(datasets, volume, **fields):
    """Return the slices of another volume in the same series."""
    return classic(volume, SeriesInstanceUID=datasets[0].SeriesInstanceUID, **fields)


def compress(datasets, syntax):
    for dataset in datasets:
        if syntax == uid.RLELossless:
            dataset.file_meta = item(TransferSyntaxUID=uid.ExplicitVRLittleEndian)
            stream = RLELosslessEncoder.encode(dataset, encoding_plugin="pydicom")
        else:
            stream = bytes(ENCODERS[syntax](pixels_of(dataset)))
        dataset.PixelData = encaps.encapsulate([stream], fragments_per_frame=2)
    return datasets


def test_the_left_side_stays_left_from_all_48_orientations(archive, converted):
    for number, orientation in enumerate(ORIENTATIONS):
        save(classic(orientation=orientation), archive)
        save(enhanced(classic(orientation=orientation)), archive)
        save_nifti(archive / f"sub-{number}_T1w.nii", orientation=orientation)
    series = converted(settings=Volumes(shape=(9, 20, 7)))
    assert len(series) == 3 * 48
    for voxels in series["voxels"]:
        assert np.unravel_index(voxels.argmax(), voxels.shape)[0] <= 1
        np.testing.assert_allclose(voxels, expected(phantom(), (9, 20, 7)), atol=1e-3)


@pytest.mark.parametrize("position", ["HFP", "HFDL", "FFS"])
def test_an_oblique_scan_is_oriented_by_its_geometry_alone(converted, position):
    turn = Rotation.from_euler("xyz", [20, -15, 25], degrees=True).as_matrix()
    series = converted(classic(turn=turn, PatientPosition=position))
    assert_sound(series)
    assert series.loc[0, ["plane", "voxel_size", "field_of_view"]].tolist() == ["AX", 2.4662, 42]


@pytest.mark.parametrize("syntax", [*ENCODERS, uid.RLELossless])
def test_compressed_series_equal_the_plain_one(archive, converted, syntax):
    save(compress(classic(), syntax), archive, syntax)
    assert_sound(converted())


@both_forms
@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
)
def test_every_plain_encoding_is_read(archive, converted, syntax, form):
    volume = phantom() if syntax.is_little_endian else phantom().byteswap()
    save(form(classic(volume)), archive, syntax)
    assert_sound(converted())


@pytest.mark.parametrize("keep_meta", [True, False])
@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_files_without_a_preamble_are_read(archive, converted, syntax, keep_meta):
    for path in save(classic(), archive, syntax):
        data = path.read_bytes()[132:]
        path.write_bytes(data if keep_meta else data[12 + struct.unpack_from("<I", data, 8)[0] :])
    assert_sound(converted())


def test_copies_are_dropped_and_the_whole_one_is_kept(archive, converted):
    datasets = classic()
    cut = save(datasets, archive / "first")[5]
    cut.write_bytes(cut.read_bytes()[:-40])
    save(datasets[3:9], archive / "again", uid.ImplicitVRLittleEndian)
    series = converted()
    assert_sound(series)
    assert series["time_points"].tolist() == [1]


def test_a_slice_sent_again_under_a_new_uid_makes_no_time_point(converted):
    datasets = classic()
    again = copy.deepcopy(datasets[4])
    again.SOPInstanceUID = new_uid()
    assert_sound(converted([*datasets, again]), flags="partial_repeat_dropped")


def test_one_instance_uid_for_every_slice_drops_none(converted):
    for dataset in (datasets := classic()):
        dataset.SOPInstanceUID = "2.25.7"
    assert_sound(converted(datasets))


@pytest.mark.parametrize("times", [1, 3])
def test_rounded_geometry_changes_nothing(converted, times):
    rng, datasets = np.random.default_rng(0), classic(AcquisitionNumber=0)
    for time in range(1, times):
        datasets += repeat(datasets, phantom(seed=time), AcquisitionNumber=time)
    for dataset in datasets:
        for name, noise in [("ImagePositionPatient", 0.12), ("ImageOrientationPatient", 0.002)]:
            values = np.array(dataset[name].value, float)
            dataset[name].value = decimals(values + rng.uniform(-noise, noise, len(values)))
    series = converted(datasets)
    assert_sound(series)
    assert series["time_points"].tolist() == [times]


def test_positions_in_whole_millimetres_change_nothing(converted):
    for number, dataset in enumerate(datasets := classic()):
        dataset.ImagePositionPatient[2] = int(2.5 * number)
    assert_sound(converted(datasets))


@both_forms
@pytest.mark.parametrize(
    "difference",
    [
        {"orientation": ORIENTATIONS[0]},
        {"ImageType": ["DERIVED", "SECONDARY", "PROJECTION IMAGE"]},
    ],
)
def test_a_reference_slice_is_set_aside(converted, difference, form):
    datasets = classic(phantom((16, 16, 16)))
    stray = repeat(datasets, phantom((16, 16, 16)) * 2, **difference)[3]
    series = converted(form([stray, *datasets]))
    assert_sound(series, expected(phantom((16, 16, 16))))
    assert kinds(series) == ["single slice"]


def test_each_slice_has_its_own_slope_and_intercept(converted):
    for number, dataset in enumerate(datasets := classic(BitsStored=16)):
        factor = 1 + number % 4
        dataset.PixelData = ((pixels_of(dataset) + number) * factor).astype("<u2").tobytes()
        dataset.RescaleSlope, dataset.RescaleIntercept = f"{1 / factor:.9f}", -number
    assert_sound(converted(datasets))


@pytest.mark.parametrize("signed", [0, 1])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_only_the_stored_bits_count(archive, converted, signed, syntax):
    overlay = np.random.default_rng(0).integers(0, 16, SHAPE) << 12
    volume = (phantom().astype(int) - 1000 * signed) & 0xFFF | overlay
    datasets = classic(volume, PixelRepresentation=signed)
    save(compress(datasets, syntax) if syntax.is_compressed else datasets, archive, syntax)
    assert_sound(converted())


def test_bits_stored_at_the_top_of_a_word_are_kept(converted):
    assert_sound(converted(classic(phantom() << 4, HighBit=15)))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_padding_does_not_set_the_range(archive, converted, syntax):
    volume = phantom().astype(int)
    volume[:2, :2] = -2000
    for dataset in (datasets := classic(volume, PixelRepresentation=1, BitsStored=16, HighBit=15)):
        dataset.add_new("PixelPaddingValue", "SS", -2000)
    save(datasets, archive, syntax)
    assert_sound(converted(), expected(volume.clip(0)), "padding_zeroed")


def test_a_legacy_converted_file_keeps_its_echoes_apart(converted):
    first = classic()
    (whole,) = enhanced(first + repeat(first, phantom()[::-1], EchoTime=80))
    whole.SOPClassUID = uid.LegacyConvertedEnhancedMRImageStorage
    shared = whole.SharedFunctionalGroupsSequence[0]
    shared.UnassignedSharedConvertedAttributesSequence = [item(RepetitionTime=900)]
    for frame in whole.PerFrameFunctionalGroupsSequence:
        echo = item(EchoTime=frame.MREchoSequence[0].EffectiveEchoTime)
        frame.UnassignedPerFrameConvertedAttributesSequence = [echo]
        del frame.MREchoSequence
    series = converted([whole])
    assert series[["echo_time", "repetition_time"]].to_numpy().tolist() == [[5, 900], [80, 900]]


def test_inversion_times_are_not_mixed_by_scrambled_instance_numbers(converted):
    datasets = classic(InversionTime=700)
    datasets += repeat(datasets, phantom()[::-1], InversionTime=2500)
    for dataset, number in zip(datasets, np.random.default_rng(0).permutation(32), strict=True):
        dataset.InstanceNumber = number
    assert_sound(converted(datasets))


def test_frames_behind_an_extended_offset_table_are_found(archive, converted):
    datasets = classic()
    streams = [bytes(imagecodecs.jpegls_encode(pixels_of(dataset))) for dataset in datasets]
    (whole,) = enhanced(datasets)
    parts = encaps.encapsulate_extended(streams)
    whole.PixelData, whole.ExtendedOffsetTable, whole.ExtendedOffsetTableLengths = parts
    save([whole], archive, uid.JPEGLSLossless)
    assert_sound(converted())


def test_inverted_grey_levels_are_turned_back(converted):
    assert_sound(converted(classic(4095 - phantom(), PhotometricInterpretation="MONOCHROME1")))


@both_forms
@pytest.mark.parametrize("other", [{"EchoTime": 80}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}])
def test_echoes_and_phase_images_get_their_own_stacks(converted, other, form):
    datasets = classic()
    series = converted(form(repeat(datasets, phantom()[::-1], **other) + datasets))
    np.testing.assert_allclose(np.stack(series["voxels"]), [SOUND, SOUND[::-1]], atol=1e-3)
    assert series["series_id"].tolist() == [f"{datasets[0].SeriesInstanceUID}_{n}" for n in (1, 2)]


def test_ge_phase_images_are_told_by_their_private_field(converted):
    datasets = classic(Manufacturer="GE MEDICAL SYSTEMS")
    datasets += repeat(datasets, phantom()[::-1], Manufacturer="GE MEDICAL SYSTEMS")
    for number, dataset in enumerate(datasets):
        dataset.private_block(0x43, "GEMS_PARM_01", True).add_new(0x2F, "SS", number // SHAPE[2])
    assert converted(datasets)["image_type"].str.endswith("PHASE").tolist() == [False, True]


def test_two_patients_under_one_series_uid_stay_apart(converted):
    datasets = classic()
    series = converted(datasets + repeat(datasets, phantom(seed=1), PatientID="P2"))
    assert series["patient_id"].tolist() == ["P1", "P2"]


def with_gap(missing):
    """Return what linear interpolation should make of the phantom without some slices."""
    kept = np.delete(np.arange(SHAPE[2]), missing)
    fill = np.apply_along_axis(
        lambda line: np.interp(range(SHAPE[2]), kept, line[kept]), 2, phantom()
    )
    return expected(fill)


@both_forms
@pytest.mark.parametrize("missing", [[5], [1, 2], [3, 9, 10]])
def test_short_gaps_are_interpolated_in_place(converted, missing, form):
    datasets = [dataset for number, dataset in enumerate(classic()) if number not in missing]
    assert_sound(converted(form(datasets)), with_gap(missing), "interpolated")


@pytest.mark.parametrize("missing", [[5, 6, 7], range(2, 14), range(1, 15, 3)])
def test_long_or_many_gaps_are_refused(converted, missing):
    datasets = [dataset for number, dataset in enumerate(classic()) if number not in missing]
    assert kinds(converted(datasets)) == ["incomplete"]


def test_uneven_slices_are_put_at_their_true_places(converted):
    depths = np.array([0, 2, 4, 6, 8, 10, 12, 14, 17, 20, 23, 26, 29, 32, 35, 38])
    datasets = classic(np.broadcast_to(depths * 10, SHAPE))
    for dataset, depth in zip(datasets, depths, strict=True):
        dataset.ImagePositionPatient[2] = str(depth)
    (voxels,) = converted(datasets, Volumes(shape=(2, 2, 20)))["voxels"]
    np.testing.assert_allclose(voxels[0, 0], np.linspace(0, 1, 20), atol=0.03)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, *ENCODERS, uid.RLELossless])
@pytest.mark.parametrize("number", [0, 7])
def test_a_file_cut_in_its_pixels_counts_as_a_missing_slice(archive, converted, syntax, number):
    datasets = compress(classic(), syntax) if syntax.is_compressed else classic()
    cut = save(datasets, archive, syntax)[number]
    cut.write_bytes(cut.read_bytes()[:-60])
    assert_sound(converted(), with_gap([number]), "interpolated")


@pytest.mark.parametrize("length", [0, 100, 200, 400, 640])
def test_a_file_cut_in_its_header_counts_as_a_missing_slice(archive, converted, length):
    cut = save(classic(), archive)[7]
    cut.write_bytes(cut.read_bytes()[:length])
    series = converted()
    np.testing.assert_allclose(series["voxels"].item(), with_gap([7]), atol=1e-3)
    assert series.attrs["skipped"] or "damaged_file" in series["flags"].item()


@both_forms
def test_the_first_time_point_stands_for_a_4d_series(converted, form):
    datasets = classic(phantom(seed=1), TemporalPositionIdentifier=10)
    datasets += repeat(datasets, phantom(), TemporalPositionIdentifier=9)
    series = converted(form(datasets))
    assert_sound(series)
    assert series["time_points"].tolist() == [2]


@both_forms
def test_the_lowest_b_value_stands_for_diffusion(converted, form):
    datasets = classic(phantom()[::-1], DiffusionBValue=1000, TemporalPositionIdentifier=1)
    datasets += repeat(datasets, phantom(), DiffusionBValue=0, TemporalPositionIdentifier=2)
    datasets += repeat(datasets, phantom(seed=1), DiffusionBValue=0, TemporalPositionIdentifier=3)
    series = converted(form(datasets))
    assert_sound(series)
    assert series["b_value"].tolist() == [1000]


@pytest.mark.parametrize("key", ["AcquisitionNumber", "DiffusionBValue"])
def test_a_later_time_point_never_stands_in_for_a_missing_slice(converted, key):
    datasets = classic(**{key: 1})
    datasets += repeat(datasets, phantom()[::-1], **{key: 900})
    assert_sound(converted(datasets[:6] + datasets[7:]), with_gap([6]), "interpolated")


def mosaic(datasets, normal):
    """Tile classic slices as Siemens does, with a CSA header if `normal` is given."""
    first, tiles = datasets[0], np.stack([pixels_of(dataset) for dataset in datasets])
    count, rows, columns = tiles.shape
    tiles = np.pad(tiles, [(0, 16 - count), (0, 0), (0, 0)]).reshape(4, 4, rows, columns)
    along = np.array(first.ImageOrientationPatient, float).reshape(2, 3)
    shift = 1.5 * np.array([columns, rows]) * np.array(first.PixelSpacing, float)[::-1] @ along
    first.ImagePositionPatient = decimals(np.array(first.ImagePositionPatient, float) - shift)
    first.Rows, first.Columns, first.SpacingBetweenSlices = 4 * rows, 4 * columns, 2.5
    first.ImageType, first.PixelData = ["ORIGINAL", "MOSAIC"], tiles.swapaxes(1, 2).tobytes()
    first.private_block(0x19, "SIEMENS MR HEADER", True).add_new(0x0A, "US", count)
    if normal is not None:
        csa = struct.pack(
            "<4s4sII64si4siii", b"SV10", b"", 1, 77, b"SliceNormalVector", 3, b"FD", 4, 3, 77
        )
        csa += b"".join(struct.pack("<4i4s", 4, 4, 77, 4, b"%d" % value) for value in normal)
        first.private_block(0x29, "SIEMENS CSA HEADER", True).add_new(0x10, "OB", csa)
    return first


def test_mosaics_follow_their_slice_normal_in_every_orientation(converted):
    datasets = []
    for axes, signs in ORIENTATIONS:
        normal = np.eye(3)[axes[0]] * signs[0] * [-1, -1, 1]
        datasets.append(mosaic(classic(orientation=(axes, signs)), normal))
    np.testing.assert_allclose(np.stack(converted(datasets)["voxels"]), [SOUND] * 48, atol=1e-3)


def test_a_private_header_is_found_in_the_second_block(converted):
    axes, signs = ORIENTATIONS[0]
    dataset = mosaic(classic(orientation=(axes, signs)), [-1, 0, 0])
    dataset.private_block(0x29, "OTHER", True).add_new(0x10, "OB", dataset[0x00291010].value)
    dataset[0x00291010].value = b"another header" * 4
    assert_sound(converted([dataset]))


def test_a_mosaic_without_its_private_header_is_never_mirrored(converted):
    series = converted(
        [mosaic(classic(), None), mosaic(classic(orientation=ORIENTATIONS[0]), None)]
    )
    assert_sound(series, flags="slice_order_assumed")
    assert kinds(series) == ["geometry"]


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"PixelData": bytes(2 * SHAPE[0] * SHAPE[1])}, "constant"),
        ({"PixelData": b""}, "empty"),
        ({"Rows": 0}, "empty"),
        ({"Rows": 60_000, "Columns": 60_000}, "too large"),
        ({"NumberOfFrames": 2_000_000_000}, "too large"),
        ({"Rows": 4000, "Columns": 4000}, "damaged"),
        ({"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB"}, "colour"),
        ({"BitsAllocated": 1}, "unsupported"),
        ({"ImagePositionPatient": None}, "geometry"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "geometry"),
        ({"PixelSpacing": [0, 0]}, "geometry"),
        ({"ImagePositionPatient": [0, 0, 0]}, "single slice"),
        ({"RescaleSlope": "1e300"}, "non-finite"),
    ],
)
def test_a_bad_series_gets_a_problem_and_spares_the_others(converted, fields, kind):
    for dataset in (bad := classic()):
        dataset.update(fields)
    series = converted(bad + classic())
    assert kinds(series) == [kind]
    assert_sound(series)


def test_two_slabs_side_by_side_are_refused(converted):
    for dataset in (datasets := classic())[8:]:
        dataset.ImagePositionPatient[0] = 50
    assert kinds(converted(datasets)) == ["geometry"]


def test_strays_are_skipped_and_counted(archive, converted):
    (archive / "notes.txt").write_text("not a scan")
    (archive / ".DS_Store").write_bytes(b"\0")
    (archive / "gone").symlink_to("nowhere")
    report = item(SOPClassUID=uid.RawDataStorage, SOPInstanceUID=new_uid(), Modality="MR")
    directory = item(SOPClassUID=uid.MediaStorageDirectoryStorage, SOPInstanceUID=new_uid())
    series = converted([*classic(), *classic(Modality="CT"), report, directory])
    assert_sound(series)
    assert series.attrs == {
        "files": 37,
        "skipped": {
            "DICOMDIR": 1,
            "broken link": 1,
            "hidden": 1,
            "not DICOM or NIfTI": 1,
            "not MR": 16,
            "not an image": 1,
        },
    }


def test_random_damage_never_stops_the_others(archive, converted):
    rng = np.random.default_rng(0)
    small = phantom((6, 6, 4))
    for number in range(120):
        syntax = [uid.ExplicitVRLittleEndian, *ENCODERS, uid.RLELossless][number % 6]
        datasets = compress(classic(small), syntax) if number % 6 else enhanced(classic(small))
        for path in save(datasets, archive, syntax):
            data = np.fromfile(path, np.uint8)
            data[rng.integers(132, len(data), 2)] = rng.integers(0, 256, 2)
            data.tofile(path)
    series = converted(classic(PatientID="sound"))
    assert_sound(series[series["patient_id"] == "sound"])
    assert (series["array"].isna() == series["problem"].notna()).all()
    assert all(np.isfinite(voxels).all() for voxels in series["voxels"].dropna())
