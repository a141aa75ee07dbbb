from pathlib import Path

import pytest

from irisedge.core.errors import SettingsError
from irisedge.settings import BrokerSettings, Settings, load_settings
from support.processes import irisedge

BROKER = 'broker = "mqtt://127.0.0.1"\n'


def load(tmp_path, text, section=Settings, **flags):
    (tmp_path / "kiosk.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(section, flags, tmp_path / "kiosk.toml")


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("IRISEDGE_GROUP", "variable")
    monkeypatch.setenv("IRISEDGE_PREFIX", "variable")
    settings = load(tmp_path, BROKER + 'device_id = "file"\ngroup = "file"\nprefix = "file"', prefix="flag")
    assert (settings.device_id, settings.group, settings.prefix) == ("file", "variable", "flag")


def test_in_python_an_argument_beats_a_variable(monkeypatch):
    monkeypatch.setenv("IRISEDGE_BROKER", " mqtt://localhost ")
    monkeypatch.setenv("IRISEDGE_GROUP", "variable")
    monkeypatch.setenv("IRISEDGE_DEVICE_ID", "")
    settings = Settings(group="argument")
    assert (settings.broker, settings.group, settings.device_id) == ("mqtt://localhost", "argument", None)


def test_a_file_as_people_type_it(tmp_path):
    text = '\ufeffBroker = " mqtt://localhost "\r\ndevice-id = 7\r\nmqtt_version = 5\r\nrotate = "90"\r\n'
    settings = load(tmp_path, text + 'trusted_key = "a.pub"\r\npixel_format = "grey"')
    assert (settings.address.host, settings.device_id, settings.mqtt_version) == ("localhost", "7", "5")
    assert (settings.rotate, settings.pixel_format, settings.trusted_key) == (
        90,
        "GREY",
        [tmp_path / "a.pub"],
    )


def test_paths_in_a_file_are_relative_to_it(tmp_path):
    settings = load(tmp_path, BROKER + 'source = "in"\nmodel = "starter"\nstate_dir = "/var/x"')
    assert (settings.source, settings.model, settings.state_dir) == (
        str(tmp_path / "in"),
        "starter",
        Path("/var/x"),
    )


def test_a_variable_lists_keys_with_commas(tmp_path, monkeypatch):
    monkeypatch.setenv("IRISEDGE_TRUSTED_KEY", "a.pub, b.pub")
    assert load(tmp_path, BROKER).trusted_key == [Path("a.pub"), Path("b.pub")]


def test_a_kiosks_file_serves_a_command_with_fewer_settings(tmp_path):
    assert load(tmp_path, BROKER + 'source = "simulator"', BrokerSettings).address.port == 1883


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BROKER + 'devce_id = "a"', "devce_id is not a setting; did you mean device_id"),
        pytest.param("a." * 100_000 + "a = 1", "a line is over the limit", id="long dotted key"),
        pytest.param("width = " + "9" * 100_000, "a line is over the limit", id="longest integer"),
        pytest.param("width = " + "9" * 5000, "not valid TOML", id="long integer"),
        ("[mqtt]\n" + BROKER, r"remove the line \[mqtt\]"),
        ("broker = mqtt://x", "not valid TOML.*line 1"),
        (BROKER.encode("utf-16"), "not UTF-8"),
        (BROKER + 'device_id = "a"\ndevice-id = "b"', "device_id is set twice"),
        (BROKER + 'device_id = "a/#"', "device_id: must be"),
        (BROKER + 'prefix = "a/+"', "prefix: must be"),
        (BROKER + "rotate = 45", "rotate: .*0, 90, 180 or 270"),
        (BROKER + "leave_s = nan", "leave_s"),
        (BROKER + "width = 640", "both width and height"),
        (BROKER + 'pair_pattern = "("', "pair_pattern"),
        (BROKER + 'pair_pattern = "(?P<id>.*)"', "needs a group"),
        (BROKER + "triggered = true\ncounts_only = true", "only one"),
        (BROKER + 'tls_ca = "ca.pem"', "need mqtts://"),
        ('broker = "localhost:1883"', "expected mqtts://"),
        ('broker = "mqtt://broker.example"', "not encrypted.*allow_plaintext"),
        ('broker = "mqtt://127.0.0.1.example"', "not encrypted"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(SettingsError, match=f"kiosk.toml: .*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize("url", ["mqtt://[::1]:9", "mqtt://localhost", "mqtts://broker.example"])
def test_loopback_and_tls_need_no_permission(tmp_path, url):
    assert load(tmp_path, "", broker=url).broker == url


def test_plaintext_can_be_allowed(tmp_path):
    assert (
        load(tmp_path, "allow_plaintext = true", broker="mqtt://broker.example").address.host
        == "broker.example"
    )


def test_a_misspelled_variable_is_named_with_the_nearest(tmp_path, monkeypatch):
    monkeypatch.setenv("IRISEDGE_BROKR", "x")
    with pytest.raises(
        SettingsError, match=r"IRISEDGE_BROKR is not a setting; did you mean IRISEDGE_BROKER\?"
    ):
        load(tmp_path, BROKER)


@pytest.mark.parametrize(
    "text",
    [
        'broker = "mqtt://me:hunter2@broker.example"',
        'broker = "mqtt://me:hunter2/x@localhost"',
        BROKER + 'password = "hunter2"',
        BROKER + 'username = "me"\npassword = ["hunter2"]',
    ],
)
def test_an_error_never_holds_a_password(tmp_path, text):
    with pytest.raises(SettingsError) as raised:
        load(tmp_path, text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--config", "absent.toml"], "absent.toml: No such file"),
        (["--source", "simulator"], "no broker is set"),
        (["--broker", "mqtt://127.0.0.1:1"], "no source is set"),
        (["--broker", "mqtt://127.0.0.1:1", "--source", "absent.mp4"], "absent.mp4: No such file"),
        (
            ["--broker", "mqtt://127.0.0.1:1", "--source", "simulator", "--model", "absent.onnx"],
            "absent.onnx: No such",
        ),
        (
            ["--broker", "mqtts://127.0.0.1:1", "--source", "simulator", "--tls-ca", "absent.pem"],
            "absent.pem: No such file",
        ),
    ],
)
def test_run_gives_one_line_and_the_status_that_stops_restarts(arguments, cause):
    result = irisedge("run", *arguments)
    [line] = result.stderr.splitlines()
    assert cause in line
    assert result.returncode == 78
