import hashlib
import json
import subprocess
import sys

import onnx
import pytest

from irisedge import IrisEdgeError, Predictor
from irisedge.core.limits import MODEL_BYTES
from irisedge.model.predictor import model_bytes
from support.models import model_with, write_model
from support.processes import irisedge


def starter_graph():
    return onnx.load_from_string(model_bytes("starter"))


def with_card_text(text):
    model = starter_graph()
    onnx.helper.set_model_props(model, {"irisedge.card": text} if text else {})
    return model.SerializeToString()


def test_a_models_id_is_the_hash_of_its_file(tmp_path):
    path = write_model(tmp_path / "lobby.onnx")
    predictor = Predictor.load(path)
    assert (predictor.id, predictor.card.name) == (hashlib.sha256(path.read_bytes()).hexdigest(), "lobby")


def test_the_starters_card_says_what_it_is_not():
    card = Predictor.load("starter").card
    assert (card.spectrum, set(card.by_source)) == ("visible", {"london", "canada", "portraits"})
    assert card.calibration.least_confidence >= 0.7
    for words in ("make-up", "unvalidated on near-infrared", "DeBruine & Jones", "subjects were not asked"):
        assert words in card.notes


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(lambda: b"", "not an ONNX model", id="empty"),
        pytest.param(lambda: b"\x89PNG" * 100, "not an ONNX model", id="not onnx"),
        pytest.param(lambda: model_bytes("starter")[:5000], "not an ONNX model", id="cut short"),
        pytest.param(lambda: with_card_text(None), "no irisedge model card", id="no card"),
        pytest.param(lambda: with_card_text("[1"), "not JSON", id="card is not JSON"),
        pytest.param(lambda: with_card_text('{"format": "1"}'), "format version", id="version is text"),
        pytest.param(lambda: with_card_text('{"format": 3, "new": 1}'), "format 3 is newer", id="newer"),
        pytest.param(lambda: model_with(spectrum="x-ray"), "card is invalid: spectrum", id="bad field"),
        pytest.param(lambda: model_with(inputs=[{"region": "ocular"}]), "not the crops", id="other inputs"),
        pytest.param(lambda: model_with(known_answers=[99]), "known answer 0", id="wrong answer"),
    ],
)
def test_a_bad_model_is_refused_with_its_name_and_the_cause(tmp_path, data, cause):
    (path := tmp_path / "bad.onnx").write_bytes(data())
    with pytest.raises(IrisEdgeError, match=f"bad.onnx: .*{cause}"):
        Predictor.load(path)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(IrisEdgeError, match=r"gone\.onnx: No such file"):
        Predictor.load(tmp_path / "gone.onnx")


def test_a_model_over_the_limit_is_refused_unparsed():
    with pytest.raises(IrisEdgeError, match="over the model limit of 64 MB"):
        Predictor.from_bytes(bytes(MODEL_BYTES + 1))


def test_damaged_weights_fail_the_known_answers():
    model = starter_graph()
    table = max(model.graph.initializer, key=lambda constant: len(constant.raw_data))
    table.raw_data = table.raw_data[::-1]
    predictor = Predictor.from_bytes(model.SerializeToString())
    with pytest.raises(IrisEdgeError, match="damaged"):
        predictor.check_known_answers()


def test_known_answers_allow_for_another_cpus_rounding():
    answers = [answer + 0.005 for answer in Predictor.load("starter").card.known_answers]
    assert Predictor.from_bytes(model_with(known_answers=answers)).check_known_answers() is None


def test_weights_in_a_file_beside_the_model_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(starter_graph(), "split.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(IrisEdgeError, match="not an ONNX model"):
        Predictor.load("split.onnx")


def test_predicting_imports_no_training_library():
    script = (
        "import sys, numpy, irisedge;"
        "irisedge.Predictor.load('starter').predict(numpy.zeros((99, 99), 'uint8'));"
        "print({'onnx', 'sklearn', 'scipy', 'irisedge_training'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_inspect_prints_the_card_with_its_text_made_safe(tmp_path):
    path = write_model(tmp_path / "m.onnx", name="lobby\x1b[2J")
    printed = irisedge("inspect", path).stdout
    assert "lobby\\x1b[2J" in printed
    assert "subject-disjoint" in printed
    card = json.loads(irisedge("inspect", path, "--json").stdout)
    assert (card["id"], card["name"]) == (Predictor.load(path).id, "lobby\x1b[2J")


def test_a_format_1_card_has_answer_rates_that_add_up_to_its_own_figures(released):
    card = Predictor.load(released.starter).card
    female, male, figures = card.answer_rates.female, card.answer_rates.male, card.validation
    assert (card.format, card.answer_rates.own_sensor, card.is_better_than_chance) == (1, False, True)
    assert (female.people, male.people) == (67, 72)
    assert (female.right + male.right) / 2 == pytest.approx(figures.accuracy_with_abstentions_wrong, abs=0.01)
    assert (female.right + female.wrong + male.right + male.wrong) / 2 == pytest.approx(
        figures.answered, abs=0.01
    )
