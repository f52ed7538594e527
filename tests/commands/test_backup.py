import json
import shutil
import threading
import zipfile

import pytest
from support import recording as recorded
from support.listening import edit, write_study
from support.small_study import edit_study, make_study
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


def outside(archive, root):
    """The files that a backup holds from outside the study's folder, by their paths from `root`."""
    held = (name for name in names(archive) if name.startswith("outside/"))
    return {name.partition(f"/{root.name}/")[2] for name in held}


def step(keys):
    return f"[conditions]\nown = [{{ {keys} }}]\n"


def command_step(*arguments):
    return step(f'type = "command", command = {json.dumps([*arguments, "{in}", "{out}"])}')


MACHINE = "[machines.own]\ntype = "
CODE = {"tools/own.py", "tools/helper.py", "tools/parts/__init__.py", "tools/parts/deep.py"}
MODEL = {"model/config.json", "model/model.safetensors"}


@pytest.fixture
def lab(tmp_path):
    """A folder with a study, and beside it files that the study may name."""
    for name in (*CODE, *MODEL, "tools/codec", "tools/gains.txt", "tools/unnamed.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("")
    make_study(tmp_path / "study", "", talkers=["ann"], takes=1)
    return tmp_path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (command_step("python", "../tools/own.py"), CODE),
        (
            command_step("../tools/codec", "--gains=../tools/gains.txt"),
            {"tools/codec", "tools/gains.txt"},
        ),
        (step('type = "function", function = "../tools/own.py:process"'), CODE),
        (
            step('type = "function", function = "a:b", options = { g = ["LAB/tools/gains.txt"] }'),
            {"tools/gains.txt"},
        ),
        (MACHINE + '"command"\ncommand = ["sh", "../tools/codec", "{files}"]', {"tools/codec"}),
        (
            MACHINE + '"command"\ncommand = ["tools/codec", "{files}"]\nfolder = ".."',
            {"tools/codec"},
        ),
        (
            MACHINE + '"python"\nobject = "../tools/own.py:Own"\noptions.g = "../tools/gains.txt"',
            {*CODE, "tools/gains.txt"},
        ),
        ('[[responses]]\nfile = "../tools/gains.txt"\nkeys = { f = "up" }', {"tools/gains.txt"}),
        (MACHINE + '"pretrained"\nmodel = "../model"', MODEL),
        (MACHINE + '"pretrained"\nmodel = "openai/whisper-base"', set()),
    ],
)
def test_a_backup_holds_the_code_and_the_files_that_steps_and_machines_name(lab, text, expected):
    study = edit_study(lab / "study", text.replace("LAB", lab.as_posix()))
    made = logatome.backup(study, lab / "backup.zip")
    assert (outside(made.path, lab), made.outside) == (expected, len(expected))


def test_a_study_inside_its_folder_of_recordings_is_backed_up_with_them(lab):
    for name in ("ann.wav", "ann.TextGrid", "deeper/bob.wav", "deeper/bob.TextGrid"):
        (lab / name).parent.mkdir(exist_ok=True)
        (lab / name).write_text("")
    text = '[corpus]\naudio = ".."\npattern = "{talker}.wav"\nlabels = "textgrid"\n'
    (lab / "study/study.toml").write_text(text)
    held = outside(logatome.backup(lab / "study", lab / "backup.zip").path, lab)
    assert held == {"ann.wav", "ann.TextGrid", "deeper/bob.wav", "deeper/bob.TextGrid"}


def test_a_result_is_kept_if_the_study_reads_it(lab):
    logatome.render(lab / "study")
    study = edit_study(lab / "study", step('type = "folder", folder = "results/stimuli/clean"'))
    held = names(logatome.backup(study, lab / "backup.zip").path)
    assert "results/stimuli/clean/ann_up_0.wav" in held


def test_a_folder_that_is_not_copied_whole_is_named(lab, caplog):
    study = edit_study(lab / "study", MACHINE + '"command"\ncommand = ["x"]\nfolder = "../model"')
    assert outside(logatome.backup(study, lab / "backup.zip").path, lab) == MODEL
    study = edit_study(lab / "study", command_step("codec", "--model", "../model", "--here", "."))
    assert logatome.backup(study, lab / "backup.zip").outside == 0
    [note] = caplog.messages
    assert str(lab / "model") in note


@pytest.mark.parametrize(
    "text", [command_step("../tools/codec"), '[analysis]\nfeatures = "../tools/codec"']
)
@pytest.mark.parametrize("mishap", ["the disk is unplugged", "the study file is broken"])
def test_a_backup_is_not_replaced_by_one_that_lacks_its_files(lab, text, mishap):
    study = edit_study(lab / "study", text)
    whole = logatome.backup(study, lab / "backup.zip").path.read_bytes()
    if mishap == "the disk is unplugged":
        shutil.rmtree(lab / "tools")
    else:
        edit_study(study, f"{text}\n= =")
    with pytest.raises(LogatomeError, match="Choose another name"):
        logatome.backup(study, lab / "backup.zip")
    assert (lab / "backup.zip").read_bytes() == whole
    assert logatome.backup(study, lab / "another.zip").outside == 0
    assert logatome.backup(edit_study(study, ""), lab / "backup.zip").outside == 0


def test_a_file_that_the_study_names_but_that_is_not_there_is_pointed_out(lab, caplog):
    study = edit_study(lab / "study", '[analysis]\nfeatures = "../gone.csv"')
    logatome.backup(study, lab / "backup.zip")
    assert str(lab / "gone.csv") in caplog.text
