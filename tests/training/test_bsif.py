import cv2
import numpy as np
import pytest
import scipy.io
import scipy.ndimage
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from irisedge.core.errors import IrisEdgeError
from irisedge_training.bsif import features, filters
from irisedge_training.bsif.codes import encode
from irisedge_training.bsif.pooling import CodeImage, Histograms
from irisedge_training.bsif.spec import FeatureSpec
from support.data import real_data

BANKS = ["5x5_5bit", "9x9_10bit", "11x11_6bit", "17x17_12bit"]
WRAP = ("wrap", "wrap")
ONE = np.arange(1)


def reference(name):
    bank = filters.read_bank(real_data(f"bsif/ICAtextureFilters_{name}.mat"))
    image, codes = (
        cv2.imread(str(real_data(f"bsif/{file}.png")), cv2.IMREAD_UNCHANGED)
        for file in ("input", f"codes_{name}")
    )
    return bank, image, codes


@pytest.mark.parametrize("name", BANKS)
def test_float_codes_equal_those_of_bsif_m(name):
    bank, image, codes = reference(name)
    assert np.array_equal(encode(image, bank, WRAP), codes)


@pytest.mark.parametrize("name", BANKS)
def test_integer_filters_keep_nearly_every_bit(name):
    bank, image, codes = reference(name)
    flipped = np.bitwise_count(encode(image, filters.quantize(bank), WRAP) ^ codes)
    assert flipped.mean() / len(bank) < 0.01


@given(st.integers(0, 1000), st.sampled_from(filters.SIZES), st.sampled_from([1, 9]))
def test_integer_filters_sum_to_zero_and_cannot_saturate(seed, size, peakedness):
    bank = filters.quantize(np.random.default_rng(seed).normal(size=(6, size, size)) ** peakedness)
    assert not bank.sum(axis=(1, 2)).any()
    assert 60 <= np.abs(bank).max() <= 63


@pytest.mark.parametrize("size", [3, 17])
def test_brightness_flips_no_bit_even_in_flat_areas(size):
    rng = np.random.default_rng(0)
    image, bank = rng.integers(0, 150, (60, 60), np.uint8), filters.quantize(rng.normal(size=(8, size, size)))
    image[10:50, 10:50] = 140
    codes = encode(image + np.uint8(100), bank, WRAP)
    assert np.array_equal(codes, encode(image, bank, WRAP))
    assert not codes[20:40, 20:40].any()


@pytest.mark.parametrize(
    ("border", "mode"), [("replicate", "nearest"), ("reflect", "mirror"), ("zero", "constant")]
)
def test_padding_is_chosen_for_each_axis(border, mode):
    rng = np.random.default_rng(0)
    image, bank = rng.integers(0, 256, (20, 30), np.uint8), filters.quantize(rng.normal(size=(1, 7, 7)))
    ring = np.tile(image, 3).astype(int)
    assert np.array_equal(
        encode(image, bank, (border, "wrap")), scipy.ndimage.correlate(ring, bank[0], mode=mode)[:, 30:60] > 0
    )


def test_learned_filters_give_white_responses_that_are_sparser_than_a_rotation_of_them():
    bank = filters.natural_bank(7, 8).reshape(8, -1)
    patches = [sliding_window_view(image, (7, 7)).reshape(-1, 49) for image in filters.bundled_photographs()]
    responses = np.concatenate(patches) @ bank.T
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    assert np.cov(responses.T) == pytest.approx(np.eye(8), abs=0.1)
    assert np.abs(responses).mean() < 0.98 * np.abs(responses @ rotation).mean()


def test_flat_images_cannot_teach_filters():
    with pytest.raises(IrisEdgeError, match="too little texture"):
        filters.learn_bank([np.full((40, 40), 7, np.uint8)], 5, 5)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (None, "not a MATLAB file"),
        ({"other": 1}, "no variable ICAtextureFilters"),
        ({"ICAtextureFilters": np.ones((5, 7, 6))}, "size x size x bits"),
        ({"ICAtextureFilters": np.ones((4, 4, 6))}, "must be odd"),
        ({"ICAtextureFilters": np.ones((5, 5, 6))}, "a filter is flat"),
    ],
)
def test_a_bad_bank_is_refused_by_name(tmp_path, variables, cause):
    (path := tmp_path / "bank.mat").write_text("text " * 100)
    if variables:
        scipy.io.savemat(path, variables)
    with pytest.raises(IrisEdgeError, match=f"bank.mat: .*{cause}"):
        filters.read_bank(path)


@pytest.mark.parametrize(
    ("view", "width"),
    [
        (FeatureSpec(bits=5), 13_376),
        (FeatureSpec(region="iris-only", bits=5), 4_608),
        (FeatureSpec(), 428_032),
        (FeatureSpec(region="normalized", block=10, bits=5), 2 * 24 * 32),
        (FeatureSpec(region="normalized-masked", features="histogram"), 1024),
        (FeatureSpec(region="normalized-masked", features="code-image"), 4800),
    ],
)
def test_features_are_as_long_as_the_papers_say(view, width):
    assert view.pooling.width == width


def test_each_block_is_its_normalized_histogram_and_a_ragged_edge_counts_for_less():
    codes = np.random.default_rng(0).integers(0, 32, (1, 14, 24), np.uint16)
    blocks = [codes[0, y : y + 10, x : x + 10] for y in (0, 10) for x in (0, 10, 20)]
    expected = np.concatenate([np.bincount(block.ravel(), minlength=32) / 100 for block in blocks])
    assert Histograms.of((14, 24), 5, 10, False, 1).features(codes, ONE)[0] == pytest.approx(expected)


@settings(max_examples=30)
@given(st.integers(2, 30), st.booleans(), st.integers(1, 9000))
def test_tiles_add_up_to_the_whole_matrix(block, soft, tile_values):
    codes = np.random.default_rng(block).integers(0, 32, (6, 14, 24), np.uint16)
    views = [(Histograms.of((14, 24), 5, block, soft, 1), codes), (CodeImage((14, 24), 5, 0.1), codes)]
    coded = features.Features(views, copies=1)
    whole = coded.matrix(coded.all_rows) - coded.origin
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "VALUES_PER_TILE", tile_values)
        assert coded.gram(coded.all_rows) == pytest.approx(whole @ whole.T, abs=1e-4)
