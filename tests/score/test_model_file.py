import json
import os
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearmean
from nearmean import KMeans, Model
from sample_models import CASES, fitted
from support import run_python

SAVED = sorted((Path(__file__).parent / "saved").glob("*.nearmean"))


def sealed(body, version=1):
    """A file with a correct header, built from the documented format."""
    covered = struct.pack("<Q", 24 + len(body)) + body
    return b"NEARMEAN" + struct.pack("<II", version, zlib.crc32(covered)) + covered


@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_is_whole(name, tmp_path):
    estimator, X = fitted(name)
    model = estimator.model_
    model.save(tmp_path / "modèle")
    for copy in (nearmean.load(tmp_path / "modèle"), pickle.loads(pickle.dumps(model))):
        assert copy == model
        assert copy.feature_names == model.feature_names
        assert repr(copy.centers) == repr(model.centers)
        assert_array_equal(copy.predict(X), estimator.labels_)
        assert_array_equal(copy.transform(X), estimator.transform(X))
    assert model.to_bytes() in pickle.dumps(model)
    assert os.listdir(tmp_path) == ["modèle"]


def test_every_kind_of_model_has_a_saved_sample():
    assert {path.stem.split("-")[-1] for path in SAVED} >= set(CASES)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_samples_from_earlier_releases_still_open(path):
    """Never regenerate these files: add new ones beside them."""
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    model = nearmean.load(path)
    assert list(model.feature_names or []) == expected["names"]
    assert model.centers.tolist() == expected["centers"]
    assert model.predict(expected["rows"]).tolist() == expected["labels"]
    assert_allclose(model.transform(expected["rows"]), expected["distances"], rtol=1e-6)


def test_the_documented_format_is_the_real_one():
    body = struct.pack("<BBBBII", 2, 0, 1, 0, 2, 1)
    body += struct.pack("<I1sBddd", 1, b"x", 0, 0.5, 0, 7)
    body += struct.pack("<I1sBdI", 1, b"c", 1, 3, 3) + struct.pack(
        "<BdhBI2sB", 1, 4, 0, 3, 2, b"hi", 4
    )
    body += struct.pack("<di", 1, 1)
    model = Model.from_bytes(sealed(body))
    assert model.centers.tolist() == [[1, "hi"]]
    assert model.transform([[None, 4], [3, "hi"]]).tolist() == [[6], [1]]
    assert model.to_bytes() == sealed(body)


def test_the_file_holds_nothing_for_each_row():
    rng = np.random.default_rng(0)
    assert len({len(KMeans(3).fit(rng.random((n, 4))).model_.to_bytes()) for n in (10, 5000)}) == 1


def test_every_truncation_and_every_altered_byte_is_refused():
    data = fitted("mixed")[0].model_.to_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            with pytest.raises(ValueError, match="not a valid nearmean model"):
                Model.from_bytes(damaged)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (sealed(b"", version=2), "newer"),
        (sealed(b"") + b"x", "too long"),
        (pickle.dumps(list(range(50))), "does not begin"),
        (sealed(struct.pack("<BBBBII", 0, 0, 0, 0, 2**32 - 1, 1)), "declares more"),
        (
            sealed(struct.pack("<BBBBIIIBddd", 0, 0, 0, 0, 1, 2**31 - 1, 0, 0, 1, 0, 0)),
            "declares more",
        ),
        (
            sealed(struct.pack("<BBBBIIIBdddd", 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, np.nan)),
            "not finite",
        ),
        (
            sealed(struct.pack("<BBBBIIIBdIBi", 3, 0, 0, 0, 1, 1, 0, 1, 1, 1, 4, 1)),
            "not in the vocabulary",
        ),
        (sealed(struct.pack("<BBBBIII1s", 0, 0, 1, 0, 1, 1, 1, b"\xff")), "UTF-8"),
    ],
)
def test_a_forged_file_is_refused(data, message, tmp_path):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        nearmean.load(tmp_path / "model")


@pytest.mark.skipif(os.name != "posix", reason="needs sparse files")
def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "model", "wb") as file:
        file.write(b"NEARMEAN" + struct.pack("<IIQ", 1, 0, 2**40))
        file.truncate(2**40)
    with pytest.raises(ValueError, match="2 GiB"):
        nearmean.load(tmp_path / "model")


def test_paths_that_do_not_exist(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        nearmean.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        Model.from_centers([[0]]).save(tmp_path / "absent" / "model")


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    old = Model.from_centers([[0]])
    old.save(tmp_path / "model")
    printed = run_python(
        """
        import resource, numpy, nearmean
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            nearmean.Model.from_centers(numpy.eye(100)).save("model")
        except OSError:
            print("refused")
        """,
        cwd=tmp_path,
    )
    assert printed == "refused"
    assert nearmean.load(tmp_path / "model") == old
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    Model.from_centers([[1]]).save(tmp_path / "link")
    assert nearmean.load(tmp_path / "model").centers.tolist() == [[1]]
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


def test_loading_and_scoring_import_only_numpy(tmp_path):
    fitted("mixed")[0].model_.save(tmp_path / "model")
    printed = run_python(
        """
        import sys, pickle, numpy
        before = set(sys.modules)
        import nearmean
        model = pickle.loads(pickle.dumps(nearmean.load("model")))
        row = ["Oslo", 30.0, True, 1000, 10]
        model.predict([row]), model.transform([row]), model.predict_one(row), model.centers
        print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"numpy"}))
        """,
        cwd=tmp_path,
    )
    assert printed == "['nearmean']"
