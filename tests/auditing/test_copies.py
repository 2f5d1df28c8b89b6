import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

import evenscan
from evenscan.auditing import link_copies, linking, search
from evenscan.auditing.orientation import TURNS, distances_by_turn, without_orientation
from evenscan.imaging.fingerprint import fingerprint
from evenscan.imaging.resizing import resize
from evenscan.synthetic.phantom import Head
from evenscan.synthetic.scanners import MPRAGE, SCANNERS, acquire


def noisy(volume, share=0.02, seed=0):
    return volume + np.random.default_rng(seed).normal(0, share * volume.max(), volume.shape)


def nifti(volume):
    return nib.Nifti1Image(volume.astype(np.float32), np.eye(4))


def reoriented(volume):
    return nifti(volume).as_reoriented([[2, -1], [0, 1], [1, -1]])


EXPORTS = {
    "rescaled.nii": lambda v: nifti(7.3 * v - 100),
    "resampled.nii": lambda v: nifti(ndimage.zoom(v, (1.4, 0.8, 0.7), order=1)),
    "halved.nii": lambda v: nifti(v[::2, ::2, ::2]),
    "noisy.nii": lambda v: nifti(noisy(v, 0.05)),
    "everything.nii.gz": lambda v: reoriented(noisy(3 * ndimage.zoom(v, 0.8, order=1))),
    "bytes.npy": lambda v: (100 * v / v.max()).astype(np.uint8),
    "mirrored.npy": lambda v: v[::-1],
    "transposed.npy": lambda v: noisy(v.transpose(2, 0, 1)[:, ::-1]),
}


def save(image, path):
    np.save(path, image) if path.suffix == ".npy" else nib.save(image, path)
    return path


def audit(train, test):
    table = pd.DataFrame({"image": [*train, *test]})
    table["side"] = ["train"] * len(train) + ["test"] * len(test)
    table["patient"] = table.index
    return evenscan.audit(table, split="side", patient="patient", image="image", jobs=1)


def groups(result):
    return {
        found.kind: sorted(map(sorted, found.rows.groupby("group")["row"].agg(list)))
        for found in result.findings
    }


@pytest.fixture(scope="module")
def ixi(real_data):
    return sorted(real_data.glob("ixi/sub-*/anat/*.nii*"))


def head(path):
    return nib.as_closest_canonical(nib.load(path)).get_fdata(dtype=np.float32)


def phantoms(people, scans):
    """Scans of people who are all of one sex and age, on one scanner, under one protocol."""
    rng = np.random.default_rng(0)
    heads = [Head.draw(rng, female=True) for _ in range(people)]
    return [
        acquire(rng, SCANNERS[1], MPRAGE, head, 70, 0).astype(np.float32)
        for head in heads
        for _ in range(scans)
    ]


def test_every_copy_planted_among_real_heads_is_named_and_no_other_head(ixi, tmp_path):
    (tmp_path / "link.nii.gz").symlink_to(ixi[0])
    copies = [tmp_path / "link.nii.gz", save(reoriented(head(ixi[1])), tmp_path / "same.nii")]
    for path, (name, export) in zip(ixi[2:], EXPORTS.items(), strict=False):
        copies.append(save(export(head(path)), tmp_path / name))
    assert len(ixi) == 185
    assert groups(audit(ixi[:100], ixi[100:] + copies)) == {
        "file": [[0, 185]],
        "same voxels": [[1, 186]],
        "re-export": [[row, 185 + row] for row in range(2, len(copies))],
    }


@pytest.mark.parametrize("name", EXPORTS)
def test_a_table_of_two_rows_tells_a_copy_from_another_head(ixi, tmp_path, name):
    copy = save(EXPORTS[name](head(ixi[40])), tmp_path / name)
    assert groups(audit([ixi[40]], [copy])) == {"re-export": [[0, 1]]}
    assert audit([ixi[41]], [copy])


def test_noisy_copies_are_found_without_their_original(ixi, tmp_path):
    paths = [save(noisy(head(ixi[0]), seed=n), tmp_path / f"{n}.npy") for n in range(6)]
    found = audit([*paths[:3], ixi[1]], paths[3:])
    assert sorted(found.leaks[0].rows["row"]) == [0, 1, 2, 4, 5, 6]


def test_slices_saved_as_pictures_are_compared(ixi, tmp_path):
    slices = [Image.fromarray(head(path)[:, :, 35]).convert("L") for path in ixi[:60]]
    paths = [tmp_path / f"{number}.png" for number in range(60)] + [tmp_path / "copy.jpg"]
    for picture, path in zip([*slices, slices[5].resize((120, 90))], paths, strict=True):
        picture.save(path)
    assert groups(audit(paths[:30], paths[30:])) == {"re-export": [[5, 60]]}


def test_look_alikes_and_repeat_scans_are_not_copies(tmp_path):
    volumes = phantoms(people=30, scans=2)
    volumes += [np.zeros((8, 8, 8)), np.zeros((8, 8, 8)), volumes[1], noisy(volumes[2])]
    paths = [save(volume, tmp_path / f"{n}.npy") for n, volume in enumerate(volumes)]
    # Every person has a scan on each side, and so has the blank image.
    assert groups(audit(paths[::2], paths[1::2])) == {
        "same voxels": [[31, 32]],
        "re-export": [[1, 63]],
    }


def test_an_image_that_cannot_be_read_keeps_the_command_from_passing(cli, tmp_path):
    for number, volume in enumerate(phantoms(people=2, scans=1)):
        np.save(tmp_path / f"{number}.npy", volume)
    (tmp_path / "bad.nii").write_text("no image")
    table = tmp_path / "split.csv"
    table.write_text("id,set,at\na,train,0.npy\nb,test,1.npy\nc,test,bad.nii\nd,test,gone.png\n")
    done = cli("audit", table, "--split", "set", "--patient", "id", "--image", "at", status=2)
    assert "2 images could not be read" in done.stdout
    assert "row 3" in done.stdout and "row 4" in done.stdout


def test_fingerprints_tell_how_an_image_was_turned():
    volume = np.random.default_rng(0).random((9, 10, 11), np.float32)
    expected = np.array([fingerprint(turn(volume)) for turn in TURNS], np.float32)
    distances = [distances_by_turn(turned, expected[0], np.ones(130)) for turned in expected]
    assert np.array_equal(np.less(distances, 0.01), np.eye(48))
    assert np.ptp(without_orientation(expected), axis=0).max() < 0.02


def test_the_search_finds_what_comparing_all_pairs_finds(monkeypatch):
    monkeypatch.setattr(search, "TILE", (16, 50))
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 130))[rng.integers(60, size=300)]
    points = (points + rng.normal(0, 0.3, points.shape)).astype(np.float32)
    sides = rng.integers(3, size=300)
    distances = np.where(sides[:, None] == sides, np.inf, cdist(points, points, "sqeuclidean"))
    expected = {
        tuple(sorted([row, distances[row].argmin()]))
        for row in np.flatnonzero(distances.min(axis=1) < 21)
    }
    assert 50 < len(expected) < 200
    assert set(map(tuple, search.nearest_pairs(points, sides, 21))) == expected


def test_trees_find_the_copies_among_many_points_that_crowd_by_protocol(monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 0)
    monkeypatch.setattr(search, "CELL", 4)  # eleven cuts deep, as for half a million
    rng = np.random.default_rng(0)
    points = rng.normal(size=(8, 130))[rng.integers(8, size=8000)]
    points += rng.normal(0, 0.6, points.shape)
    points = (points / search.unit_of(points)).astype(np.float32)
    points[4000:] = points[:4000] + rng.normal(0, np.sqrt(0.01 / 130), (4000, 130))
    pairs = search.nearest_pairs(points, np.arange(8000), 0.024)
    assert pairs.tolist() == [[row, row + 4000] for row in range(4000)]


def samples_of(volumes, patients, folder):
    names = [f"{number}.npy" for number in range(len(volumes))]
    arrays = [resize(np.float32(v / v.max()), (32, 32, 32)).astype(np.float16) for v in volumes]
    for name, array in zip(names, arrays, strict=True):
        np.save(folder / name, array)
    fingerprints = [fingerprint(array).tobytes() for array in arrays]
    columns = {"patient_id": patients, "session_id": names, "array": names}
    return pd.DataFrame(columns).assign(slice=None, left_out=None, fingerprint=fingerprints)


def test_patients_who_share_a_scan_take_the_smallest_identifier(tmp_path):
    volumes = phantoms(people=40, scans=2)
    patients = [f"p{number:02d}" for number in range(80)]  # repeat scans under different names
    volumes += [volumes[0], noisy(volumes[2]), volumes[4], volumes[6], volumes[8], volumes[9]]
    patients += ["z", "a", "z", "y", "p07", "p02"]
    samples = samples_of(volumes, patients, tmp_path)
    samples.loc[[83, 85], "left_out"] = "no label"
    samples.loc[11, "session_id"] = samples.loc[10, "session_id"]
    samples.loc[12, ["array", "fingerprint"]] = None
    joined = {"z": "p00", "p04": "p00", "p02": "a", "p08": "p07", "p11": "p10"}
    assert link_copies(samples, tmp_path).tolist() == [joined.get(p, p) for p in patients]


def test_many_copies_of_one_scan_are_joined_with_few_comparisons(tmp_path, monkeypatch):
    original, *others = phantoms(people=100, scans=1)
    copies = [noisy(original, 0.005, seed // 2) for seed in range(60)]  # each has an exact twin
    samples = samples_of(copies + others, [f"{number:03d}" for number in range(159)], tmp_path)
    calls, same_scan = [], linking.same_scan
    monkeypatch.setattr(linking, "same_scan", lambda *pair: calls.append(1) or same_scan(*pair))
    identity = link_copies(samples, tmp_path)
    assert identity.tolist() == ["000"] * 60 + samples["patient_id"].tolist()[60:]
    assert len(calls) < 2 * len(samples)


def test_copies_of_a_series_are_joined_though_other_slices_were_drawn(ixi, tmp_path):
    rng = np.random.default_rng(0)
    rows = []
    for patient, path in zip("abcd", [ixi[0], ixi[1], ixi[0], ixi[2]], strict=True):
        volume = head(path)
        np.save(tmp_path / f"{patient}.npy", np.moveaxis(volume, 2, 0)[rng.integers(30, 36, 30)])
        series = {"patient_id": patient, "session_id": patient, "array": f"{patient}.npy"}
        series |= {"left_out": None, "fingerprint": fingerprint(volume).tobytes()}
        rows += [series | {"slice": index} for index in range(30)]
    assert link_copies(pd.DataFrame(rows), tmp_path).tolist() == list(np.repeat(list("abad"), 30))
