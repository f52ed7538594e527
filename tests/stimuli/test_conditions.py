import pytest
from pydantic import ValidationError
from support.conditions import conditions_of

from logatome.stimuli.protocol import Ladder

BAND = '{ type = "band", low_hz = 300 }'
LEVELS = '{ type = "level", level_db = [-40, -20] }'


def test_a_condition_without_steps_is_clean():
    (clean,) = conditions_of("clean = []").values()
    assert (clean.name, clean.is_clean, clean.levels, clean.ladder) == (
        "clean",
        True,
        (None,),
        None,
    )


def test_a_ladder_in_any_step():
    (it,) = conditions_of(f'a = [{{ type = "warp", amount_percent = [20, 2.5] }}, {BAND}]').values()
    assert (it.levels, it.ladder) == ((20, 2.5), Ladder("Warp", "%", higher_is_easier=False))
    assert "by 20 and 2.5 % (RMS), then high-pass filtered at 300 Hz" in it.describe()


def test_a_ladder_of_levels_may_precede_noise_if_a_codec_hears_it():
    (it,) = conditions_of(
        f'a = [{LEVELS}, {{ type = "g711" }}, {{ type = "noise", snr_db = 0 }}]'
    ).values()
    assert it.levels == (-40, -20)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'a = [{ type = "band", low_hz = [100, 200] }, { type = "mnru", q_db = [0, 6] }]',
            "low_hz of step 1 and q_db of step 2 are both lists",
        ),
        ('a = [{ type = "mnru", q_db = [0, 6, -0.0] }]', "the level 0 is in the ladder twice"),
        ('a = [{ type = "mnru", q_db = [] }]', "1 to 50 levels, not 0"),
        (f'a = [{{ type = "mnru", q_db = {list(range(51))} }}]', "1 to 50 levels, not 51"),
        ('a = [{ type = "mnru", q_db = "6 dB" }]', "without quotes or units"),
        ('a = [{ type = "mnru", q_db = nan }]', "nan is not between"),
        ('a = [{ type = "vocoder", channels = 2.5 }]', "not a whole number"),
        ('a = [{ type = "band" }]', "needs low_hz, high_hz or both"),
        ('a = [{ type = "band", low_hz = 0.3 }]', "in kHz"),
        ('a = [{ type = "band", low_hz = 3400, high_hz = 300 }]', "above low_hz"),
        ('a = [{ type = "level" }]', "either level_db"),
        ('a = [{ type = "noise", snr_db = 0, voices = 2 }]', 'voices is for kind = "babble"'),
        ('a = [{ type = "noise", snr_db = 0, kind = "file" }]', "say which noise"),
        ('a = [{ type = "noise", snr_db = 60, hold = "speech" }]', "too faint for 16 bits"),
        ('a = [{ type = "resynthesis", pitch_hz = 100 }]', 'is for excitation = "pulse"'),
        ('a = [{ type = "function", function = "codec.py" }]', "neither"),
        (f'a = [{BAND}, {{ type = "folder", folder = "x" }}]', "must be the first step"),
        (f"a = [{', '.join([BAND] * 17)}]", "at most 16 steps"),
        (f'a = [{LEVELS}, {BAND}, {{ type = "noise", snr_db = 0 }}]', "would sound the same"),
        ("Noise = []\nnoise = []", "would be one folder"),
        ('"" = []', "cannot name a condition"),
    ],
)
def test_what_cannot_be_meant_is_refused(text, message):
    with pytest.raises(ValidationError, match=message):
        conditions_of(text)


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ('"/home/ann/my codecs/run.sh"', "run.sh"),
        (r"'--model=C:\Users\ann\big.pt'", "--model=big.pt"),
        ('"cat ~/ann/a /home/ann/b"', "cat a b"),
        ('"https://ann:s3c@example.org/clean?token=s3c"', "clean?token=…"),
        ('"--api-key=s3c"', "--api-key=…"),
        ('"--password", "s3c", "-v"', "--password … -v"),
        ('"Authorization: Bearer s3c"', "Authorization: …"),
        ('"--tokens", "bpe.txt", "keyword=yes"', "--tokens bpe.txt keyword=yes"),
        ('"codecs/run.sh", "-af", "volume=1/2/3"', "codecs/run.sh -af volume=1/2/3"),
    ],
)
def test_a_command_is_described_without_the_users_folders_and_secrets(argument, shown):
    step = f'type = "command", command = ["/home/ann/bin/codec", {argument}, "{{in}}", "{{out}}"]'
    described = conditions_of(f"it = [{{ {step} }}]")["it"].describe()
    assert described == f'processed by the command "codec {shown} {{in}} {{out}}"'


def test_so_are_the_options_of_a_function_however_nested():
    options = '{ models = ["/home/ann/a.pt"], server = { port = 80, token = "s3c" }, key = "s3c" }'
    step = f'type = "function", function = "aid:run", options = {options}'
    described = conditions_of(f"it = [{{ {step} }}]")["it"].describe()
    assert described.endswith("models = ['a.pt'], server = {'port': 80, 'token': '…'}, key = …")
