import pytest

PASSWORD = "sauge: 丹参"


@pytest.fixture
def signed(service, tmp_path):
    """Make a service whose page has a password. At real speed the simulator's batch stays armed all test long."""
    (tmp_path / "password").write_text(PASSWORD + "\n", encoding="utf-8")
    http = {"password_file": tmp_path / "password", "names": ["Plant-PC.example"]}
    return lambda **settings: service(**{"source": {"driver": "simulator", "interval_s": 0.5}, "http": http} | settings)
