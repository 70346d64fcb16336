import pytest

from stream_od.config.loader import load_config
from stream_od.errors import StreamOdError


def load(tmp_path, text="", **variables):
    (tmp_path / "config.toml").write_text(text)
    return load_config(tmp_path / "config.toml", {f"STREAM_OD_{k}": str(v) for k, v in variables.items()}, {})


def test_a_secret_comes_from_a_variable_or_a_file_and_never_shows(tmp_path):
    (file := tmp_path / "secret").write_text("s3cr3t \n")
    user = 'kafka.sasl_username = "ann"\n'
    for config in (
        load(tmp_path, user, KAFKA_SASL_PASSWORD="s3cr3t "),
        load(tmp_path, user, KAFKA_SASL_PASSWORD_FILE=file),
        load(tmp_path, f'{user}kafka.sasl_password = {{ file = "{file}" }}'),
    ):
        assert config.kafka.sasl_password == "s3cr3t " and config.kafka.protocol == "SASL_SSL"
        assert "s3cr3t" not in repr(config) + repr(config.settings)


@pytest.mark.parametrize(
    ("text", "variables", "complaint"),
    [
        ("", {"WEBHOOK_URL": "file:///s3cr3t"}, "STREAM_OD_WEBHOOK_URL: webhook: url must be like"),
        ("", {"WEBHOOK_URL": "http://127.0.0.1/s3cr3t path"}, "without spaces"),
        ("", {"WEBHOOK_URL": "http://127.0.0.1:s3cr3t/"}, "url must be like"),
        ("", {"REGISTRY_URL": "http://ann:s3cr3t@127.0.0.1"}, "take the credentials out"),
        ("", {"REGISTRY_TOKEN": "s3cr3t\nX-Added: 1"}, "line break"),
        ("", {"REGISTRY_PASSWORD": "s3cr3t"}, "go together"),
        ("", {"KAFKA_SASL_PASSWORD_FILE": "s3cr3t"}, "cannot read the secret's file"),
        ("", {"KAFKA_SASL_USERNAME": "ann"}, "STREAM_OD_KAFKA_SASL_PASSWORD"),
        ('kafka.sasl_password = ["s3cr3t"]', {}, "give the secret as text"),
        ('kafka.sasl_pasword = "s3cr3t"', {}, "did you mean 'sasl_password'"),
        ("kafka.sasl_password = s3cr3t", {}, "not valid TOML"),
        ('kafka = { security_protocol = "PLAINTEXT", tls.ca_file = "ca.pem" }', {}, "unused"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, variables, complaint):
    with pytest.raises(StreamOdError) as error:
        load(tmp_path, text, **variables)
    assert complaint in str(error.value) and "s3cr3t" not in str(error.value)


def test_check_refuses_a_short_mask_secret(stream_od, monkeypatch):
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "x")
    run = stream_od("check")
    assert run.code == 1 and "fewer than 8 characters" in run.stderr and "valid" not in run.stderr
