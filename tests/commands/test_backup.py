import shutil
import threading
import zipfile

import pytest
from support import recording as recorded
from support.listening import edit, write_study
from typer.testing import CliRunner

import logatome
from logatome.cli import app
from logatome.commands.record import recording
from logatome.errors import LogatomeError


def names(archive):
    with zipfile.ZipFile(archive) as packed:
        return set(packed.namelist())


def test_a_backup_holds_what_cannot_be_made_again_wherever_it_lies(tmp_path):
    study = write_study(tmp_path / "study", "listeners = 1", talkers=1)
    (study / "words.csv").rename(tmp_path / "words.csv")
    edit(study, '"words.csv"', '"../words.csv"')
    logatome.plan(study)
    (study / "results" / "my notes.txt").write_text("mine")
    for _ in range(2):
        result = CliRunner().invoke(app, ["backup", str(study), str(tmp_path / "backup.zip")])
        assert result.exit_code == 0, result.output
    assert "1 of them lie outside" in result.output
    audio = {f"audio/{path.name}" for path in (study / "audio").iterdir()}
    [outside] = names(tmp_path / "backup.zip") - {"study.toml", "results/my notes.txt", *audio}
    assert outside.startswith("outside/")
    assert outside.endswith(f"{tmp_path.name}/words.csv")
    assert len(names(tmp_path / "backup.zip")) == 3 + 4


def test_a_broken_study_file_is_backed_up_and_no_other_file_is_replaced(tmp_path, caplog):
    study = write_study(tmp_path / "study", "listeners = = 1")
    assert "study.toml" in names(logatome.backup(study, tmp_path / "backup.zip").path)
    assert "may lack files that the study names outside its folder" in caplog.text
    with pytest.raises(LogatomeError, match="no backup"):
        logatome.backup(study, study / "words.csv")
    with pytest.raises(LogatomeError, match="inside the study's folder"):
        logatome.backup(study, study / "backup.zip")


def test_backups_made_while_a_talker_records_can_each_be_recorded_on(tmp_path):
    (study := tmp_path / "study").mkdir()
    recorded.write_study(study, takes=4)
    archives = []
    with recording(study, port=0) as server:
        talker = recorded.Talker(next(iter(server.links().values()))).begin()
        talker.speak()
        speaking = threading.Thread(target=talker.finish)
        speaking.start()
        while len(archives) < 6 and (speaking.is_alive() or not archives):
            archives.append(logatome.backup(study, tmp_path / f"{len(archives)}.zip").path)
        speaking.join()
    for archive in archives:
        shutil.unpack_archive(archive, restored := archive.with_suffix(""))
        listed = set(recorded.manifest(restored)["file"])
        with recording(restored, port=0) as server:
            assert not server.notes
        assert listed <= set(recorded.manifest(restored)["file"])
        assert set(recorded.manifest(restored)["file"]) == set(recorded.audio_files(restored))


def test_the_answers_of_a_study_in_a_subfolder_and_a_copy_of_the_store_are_kept(tmp_path):
    study = write_study(tmp_path / "study", "listeners = 1", talkers=1)
    (study / "first-try").mkdir()
    others = {"first-try/responses.sqlite", "responses.sqlite.before-the-crash"}
    for name in others:
        (study / name).write_bytes(b"answers")
    assert others <= names(logatome.backup(study, tmp_path / "backup.zip").path)
