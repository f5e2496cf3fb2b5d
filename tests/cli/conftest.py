import pytest

from unsure_learn.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, checks its status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = "".join(capsys.readouterr())
        assert (stop.value.code or 0) == status, printed
        return printed

    return run
