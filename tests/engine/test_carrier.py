"""Words in a carrier phrase: finding them, and what each kind of machine hears."""

import numpy as np
import pytest
import soundfile
from support.small_study import GLIDES, RATE_HZ, edit_study, say, write_wav

import logatome
from logatome.corpus.carrier import word_times
from logatome.corpus.words import Word, in_carrier
from logatome.study.study import open_study
from logatome.study.trials import assemble, machine_trials

BEFORE, AFTER = ("low", "up", "high", "down"), ("high", "low")
CARRIER = 'carrier = "Now you say this {word} again"\n'
PREDICTOR = (
    '[conditions]\nnoise = [{ type = "noise", kind = "white", snr_db = 0 }]\n'
    '[machines.p]\ntype = "predictor"\ndraws = 30\n'
)


def phrases(folder, talkers):
    """Write each word in a carrier of its own tempo, and return when the word starts and ends."""
    times = {}
    for talker in talkers:
        for n, word in enumerate(GLIDES):
            parts = [
                say(part, talker, 10 * n + k, silence_s=0)
                for k, part in enumerate([*BEFORE, word, *AFTER])
            ]
            parts[0] = np.pad(parts[0], (n * RATE_HZ // 20, 0))
            write_wav(folder / f"audio/{talker}_{word}_0.wav", np.concatenate(parts))
            times[f"{talker}_{word}_0.wav"] = np.cumsum([len(p) for p in parts])[3:5] / RATE_HZ
    return times


def accuracy(study):
    with open_study(study) as opened:
        machines = machine_trials(opened)
        assert not machines.failures
        trials = assemble([machines.rows], opened.corpus)
    return (trials["word"] == trials["response"]).mean()


def test_the_word_is_found_between_the_two_parts_of_its_carrier(tmp_path):
    true = phrases(tmp_path, ["ann", "bob"])
    with open_study(edit_study(tmp_path, CARRIER)) as study:
        found = word_times(study.corpus)
    for file, times in true.items():
        assert found[file] == pytest.approx(times, abs=0.08)


def test_a_training_only_word_has_no_carrier_and_is_not_cut(tmp_path):
    """`record` prompts it alone."""
    true = phrases(tmp_path, ["ann"])
    write_wav(tmp_path / "audio/ann_extra_0.wav", say("up", "ann"))
    words = "".join(f"{word},test\n" for word in GLIDES)
    (tmp_path / "words.csv").write_text(f"word,use\n{words}extra,training\n")
    with open_study(edit_study(tmp_path, CARRIER + 'words = "words.csv"\n')) as study:
        assert word_times(study.corpus).keys() == true.keys()


def test_the_predictor_still_tells_the_words_apart(tmp_path):
    phrases(tmp_path, ["ann"])
    assert accuracy(edit_study(tmp_path, CARRIER + PREDICTOR)) > 0.95


def test_the_predictor_is_at_chance_where_only_the_real_carriers_differ(data, tmp_path):
    """All six phrases end in the very same "pat", joined on in the closure of /p/."""
    sounds = [soundfile.read(data / f"mrt/audio/F1_b3_w{n}_orig.flac")[0] for n in range(1, 7)]

    def closure(sound):
        power = np.convolve(sound**2, np.ones(320), "same")
        loud = np.flatnonzero(power > power.max() / 300)
        first = loud[0] + 14400  # the carrier lasts about 1 s
        return first + power[first : first + 4000].argmin()

    word = sounds[0][closure(sounds[0]) :]
    for n, sound in enumerate(sounds):
        write_wav(
            tmp_path / f"audio/F1_w{n}_0.wav", np.append(sound[: closure(sound)], word), 16000
        )
    (tmp_path / "words.csv").write_text("word,label\n" + "".join(f"w{n},pat\n" for n in range(6)))
    rest = 'words = "words.csv"\n' + PREDICTOR
    assert accuracy(edit_study(tmp_path, rest)) > 0.6
    told = 'carrier = "Please select the word {word}"\n'
    assert accuracy(edit_study(tmp_path, told + rest)) < 1 / 6 + 0.1


def test_the_word_is_followed_through_noise_and_a_users_delay(tmp_path):
    phrases(tmp_path, ["ann", "bob"])
    (tmp_path / "steps.py").write_text(
        "import numpy as np\n"
        "def late(samples, rate_hz): return np.pad(samples, (rate_hz // 2, 0))\n"
        "def hum(samples, rate_hz): return 0.1 * np.sin(np.arange(len(samples)))\n"
    )
    conditions = """[conditions]
        noise = [{ type = "noise", kind = "white", snr_db = 0, lead_s = 0.7 }]
        late = [{ type = "function", function = "steps.py:late" }]
        hum = [{ type = "function", function = "steps.py:hum" }]
        [machines.d]
        type = "discriminant"
    """
    with open_study(edit_study(tmp_path, CARRIER + conditions)) as study:
        places = study.job_plan().word_places
    assert places.delays_s == pytest.approx({"": 0, "noise": 0.7, "late": 0.5, "hum": 0})
    assert ['"hum" could not be aligned' in note for note in places.notes] == [True]


def test_a_machine_says_so_where_the_word_cannot_be_found(tmp_path):
    phrases(tmp_path, ["ann", "bob"])
    write_wav(tmp_path / "audio/cyd_up_0.wav", say("up", "cyd"))
    with pytest.raises(logatome.LogatomeError, match='"cyd" said only one word'):
        logatome.run(edit_study(tmp_path, CARRIER + '[machines.d]\ntype = "discriminant"\n'))


def test_a_recogniser_of_text_gets_every_spelling_in_the_phrase():
    word = in_carrier(Word("b1", "sum", spellings=("some",)), "Say {word}, please.")
    assert (word.id, word.label) == ("b1", "Say sum, please")
    assert {"Say some, please", "Say Sum please"} < set(word.spellings)


@pytest.mark.parametrize("carrier", ["Say it", "{word}", "{word} or {word}"])
def test_a_carrier_has_the_word_once_among_others(tmp_path, carrier):
    with pytest.raises(logatome.LogatomeError, match="must be a phrase with"):
        logatome.Study.load(edit_study(tmp_path, f'carrier = "{carrier}"\n'))


def test_check_notices_a_carrier_that_is_not_named_and_a_single_phrase(tmp_path):
    def noticed(text=""):
        notes = logatome.check(edit_study(tmp_path, text)).notes
        return " ".join(note for note in notes if "more than one word" in note)

    phrases(tmp_path, ["ann"])
    assert "carrier =" in noticed()
    assert not noticed(CARRIER)
    for word in ("up", "down", "low"):
        write_wav(tmp_path / f"audio/ann_{word}_0.wav", say(word, "ann"))
    assert noticed().endswith(": ann_high_0.wav.")
