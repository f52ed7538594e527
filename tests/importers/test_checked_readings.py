"""Files that could be misread: each gives the right figure, or a message with a way to it."""

import pytest

import logatome
from logatome.errors import LogatomeError
from logatome.importers.settings import ResultsSettings
from logatome.importers.standalone import read_results

NAMED = {"pattern": "{word}_{talker}.wav"}
GORILLA = "Event Index,Participant Private ID,Trial Number,Response Type,Response,"
JSPSYCH = "trial_type,trial_index,stimulus,"
PRAAT = "subject,stimulus,response/"

OPTIONS = (
    GORILLA + "Correct,ANSWER,a,b/1,7,1,response,ba,1,ba,ba.mp3,da.mp3/"
    "2,7,2,response,pa,1,pa,ba.mp3,pa.mp3/3,7,3,response,ta,0,ka,ka.mp3,ta.mp3"
)
DISPLAYS = (
    GORILLA + "first,second/1,7,1,continue,,ba_1.wav,/2,7,1,response,ba,ba_1.wav,/"
    "3,7,2,response,pa,pa_1.wav,/4,7,3,response,pa,,ba_2.wav/5,7,4,response,pa,,pa_2.wav"
)
LOOPS = (
    "expName,s1,s2,tone,one.keys,one.corr,two.keys,two.corr,go.keys/"
    "x,ba_1.wav,,beep.wav,f,1,,,space/x,pa_1.wav,,beep.wav,j,1,,,space/"
    "x,,ba_2.wav,beep.wav,,,f,1,space/x,,pa_2.wav,beep.wav,,,f,0,space"
)
KEYS = {"keys": {"f": "ba", "j": "pa"}}
LATE = (
    JSPSYCH + "response/audio-keyboard-response,0,ba_1.wav,null/html-button-response,1,Which?,0/"
    "audio-keyboard-response,2,pa_1.wav,null/html-button-response,3,Which?,null/"
    "html-button-response,4,Have a rest,0/"
    "audio-keyboard-response,5,pa_2.wav,null/html-button-response,6,Which?,1/"
    "audio-keyboard-response,7,ba_2.wav,null/html-button-response,8,Which?,1"
)
BUTTONS = {"buttons": ["ba", "pa"]}
SWAPPED = (
    JSPSYCH + "response,left,right/audio-button-response,0,ba_1.wav,0,ba,pa/"
    "audio-button-response,1,ba_2.wav,1,pa,ba/audio-button-response,2,pa_1.wav,0,pa,ba"
)
TEXTS = PRAAT + "a,ba_1|ba|pa,left/a,ba_1|pa|ba,right/a,pa_1|ba|pa,right/a,pa_1|pa|ba,right"
RHYMES = (
    "filename,target,alternative,num_responses,num_target,num_alternative/"
    "1.wav,veal,feel,20,18,2/2.wav,feel,veal,20,15,5/3.wav,moot,boot,20,20,0"
)
QUESTIONS_ASKED = (
    GORILLA + "Correct,Component Name,Object Name,a/1,7,1,response,ba,1,List,heard,ba.mp3/"
    "2,7,1,response,pa,1,List,other,ba.mp3/3,7,2,response,ba,1,List,heard,pa.mp3/"
    "4,7,2,response,pa,1,List,other,pa.mp3"
)
HEARD = {"only": {"Object Name": "heard"}}
WITHHELD = "expName,s,k.keys,k.corr/x,ba.wav,f,1/x,pa.wav,None,1/x,pa.wav,f,0"
BLOCKS = "block,word,response/warm-up,ba,pa/main,ba,ba/main,pa,pa"


@pytest.fixture
def write(tmp_path):
    def written(text, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text.replace("/", "\n"), encoding=encoding)
        return tmp_path / name

    return written


def score(path, **settings):
    trials = read_results(path, ResultsSettings(**settings)).trials
    return trials.filter(trials["word"] == trials["response"])["count"].sum(), trials["count"].sum()


CASES = {
    "sounds by display": (DISPLAYS, NAMED, (3, 4)),
    "sounds and keys by loop": (LOOPS, NAMED | KEYS, (3, 4)),
    "answer in the next row": (LATE, NAMED | BUTTONS, (2, 3)),
    "no file": (OPTIONS, {"columns": {"word": "ANSWER", "file": ""}}, (2, 3)),
    "texts of buttons": (TEXTS, NAMED, (3, 4)),
    "tallies by role": (RHYMES, {}, (53, 60)),
    "tallies by word": ("talker,word,ba,pa/a,ba,9,1/a,pa,2,8/b,ba,7,3/b,pa,,10", {}, (34, 40)),
    "right and wrong": ("word,snr,n_correct,n_wrong/ba,0,8,2/pa,0,1,0", {}, (9, 11)),
    "a row of totals": ("word,n_correct,n_wrong/all,8,2/sum,7,3/Total,15,5", {}, (15, 20)),
    "right and wrong, named as counts": (
        "word,n_correct,n_wrong/ba,8,2/pa,7,3",
        {"columns": {"count": "n_correct,n_wrong"}},
        (15, 20),
    ),
    "only the target is counted": (
        "filename,target,num_responses,num_target/1.wav,veal,20,18/2.wav,feel,20,15",
        {},
        (33, 40),
    ),
    "one trial number for several sounds": (
        GORILLA + "a/1,7,1,response,ba,ba.wav/2,7,1,response,ba,pa.wav",
        {},
        (1, 2),
    ),
    "sounds from links": (
        JSPSYCH + "response/audio-keyboard-response,0,ba.wav?dl=1,ba/"
        "audio-keyboard-response,1,pa.wav?dl=1,ba",
        {"pattern": "{word}.wav?dl=1"},
        (1, 2),
    ),
    "right out of all": ("listener,nCorrect,nTrials/a,1,4/b,0,4", {}, (1, 8)),
    "right and wrong, mostly 0 or 1": ("word,correct,incorrect/ba,1,3/pa,0,1", {}, (1, 5)),
    "scores with their count": ("word,correct,count/ba,1,3/ba,0,1/pa,1,4", {}, (7, 8)),
    "scores beside a running total": ("word,correct,total/ba,1,1/pa,0,2/pa,1,3", {}, (2, 3)),
    "counts by other names": (
        "word,hits,of/ba,3,4/pa,2,4",
        {"columns": {"correct": "hits", "count": "of"}},
        (5, 8),
    ),
    "a second attempt in Gorilla": (
        GORILLA + "Object Name,a/1,7,1,response,pa,B,ba.mp3/2,7,1,response,ba,A,ba.mp3/"
        "3,7,2,response,pa,B,pa.mp3/4,7,1,response,ba,A,ba.mp3",
        {},
        (2, 3),
    ),
    "E-DataAid's rows of types": (
        "STRING\tINTEGER\tSTRING\tSTRING/EXPNAME\tSUBJECT\tVARIABLE\tVARIABLE/1\t1\t2\t2/"
        "ExperimentName\tSubject\ts\tA.RESP/x\t1\tba.wav\tba/x\t1\tpa.wav\tba/x\t1\tNULL\tNULL",
        {},
        (1, 2),
    ),
    "a verdict and no sound": (
        "expName,k.keys,k.corr/x,,/x,f,1/x,j,0",
        {"columns": {"correct": "k.corr"}},
        (1, 2),
    ),
    "Praat's table with more columns": (
        "stimulus,response,goodness,reactionTime,age/ba_1|pa|ba,right,0,1,20/pa_1|ba|pa,?,0,0,20",
        NAMED,
        (1, 1),
    ),
    "keys and buttons of jsPsych 6": (
        JSPSYCH + "key_press,button_pressed/html-button-response,0,Ready?,,0/"
        "audio-keyboard-response,1,ba_1.wav,70,/audio-keyboard-response,2,pa_1.wav,70,",
        NAMED | {"keys": {"70": "ba", "74": "pa"}},
        (1, 2),
    ),
    "a log that R has saved": (
        JSPSYCH + "key_press,button_pressed/html-button-response,0,Ready?,NA,0/"
        "audio-keyboard-response,1,ba_1.wav,70,NA/audio-keyboard-response,2,pa_1.wav,70,NA",
        NAMED | {"keys": {"70": "ba", "74": "pa"}},
        (1, 2),
    ),
    "Gorilla's answer on the next display": (
        GORILLA + "Display,a/1,7,1,info,STARTED,play,ba_1.wav/2,7,1,continue,,play,ba_1.wav/"
        "3,7,1,response,ba,ask,/4,7,2,info,STARTED,play,pa_1.wav/5,7,2,continue,,play,pa_1.wav/"
        "6,7,2,response,ba,ask,",
        NAMED,
        (1, 2),
    ),
    "late answers after a check of the volume": (
        LATE.replace("response/", "response/audio-keyboard-response,0,check.wav,x/", 1),
        NAMED | BUTTONS,
        (2, 3),
    ),
    "tallies of each listener": (
        "listener,stimulus,ba,pa/a,ba,8,2/a,pa,1,9/b,ba,8,2/b,pa,3,7",
        {},
        (32, 40),
    ),
    "a checkpoint after the practice": (
        GORILLA + "Checkpoint,a/1,7,1,response,ba,practice,ba.mp3/2,8,1,response,ba,end,pa.mp3",
        {},
        (1, 2),
    ),
    "a typed answer after the sound": (
        JSPSYCH + 'response/audio-keyboard-response,0,ba.wav,null/survey-text,1,,{"Q0":"ba"}/'
        'audio-keyboard-response,2,pa.wav,null/survey-text,3,,{"Q0":"ba"}',
        {},
        (1, 2),
    ),
    "PsychoPy's answer in the next row": (
        "expName,sound,k.keys/x,ba_1.wav,/x,,f/x,pa_1.wav,/x,,j/x,pa_2.wav,/x,,f",
        NAMED | KEYS,
        (2, 3),
    ),
    "a tool that was told no answers": (
        GORILLA + "Correct,a/1,7,1,response,ba,0,ba.mp3/2,7,2,response,ba,0,pa.mp3",
        {},
        (1, 2),
    ),
    "rows chosen by a field of the name": (DISPLAYS, NAMED | {"skip": {"talker": "2"}}, (2, 2)),
}


@pytest.mark.parametrize("case", CASES)
def test_read_without_asking(write, case):
    text, settings, right = CASES[case]
    assert score(write(text), **settings) == right


QUESTIONS = {
    "two sounds": (OPTIONS, {}, '"a", "b"', {"columns": {"word": "ANSWER"}}, (2, 3)),
    "the verdict differs": (
        *(OPTIONS, {"columns": {"file": "b"}}, '2 of 3 trials.*"word": "ANSWER"'),
        *({"columns": {"word": "ANSWER"}}, (2, 3)),
    ),
    "keys the wrong way round": (
        *(LOOPS, NAMED | {"keys": {"f": "pa", "j": "ba"}}, "4 of 4 trials", NAMED | KEYS, (3, 4)),
    ),
    "the verdict of a plain table": (
        *("word,response,correct/ba,ba,1/pa,ba,1", {}, "line 3.*calls that right"),
        *({"columns": {"correct": ""}}, (1, 2)),
    ),
    "fixed keys in Praat": (
        *(TEXTS, NAMED | {"keys": {"left": "ba", "right": "pa"}}, "change from trial to trial"),
        *(NAMED | {"buttons": ["left", "right"]}, (3, 4)),
    ),
    "other names in Praat": (
        *(TEXTS.replace("left", "x").replace("right", "y"), NAMED, "in the order of the texts"),
        *(NAMED | {"buttons": ["x", "y"]}, (3, 4)),
    ),
    "fixed buttons in jsPsych": (
        *(SWAPPED, NAMED | BUTTONS, '"choices": "left,right"'),
        *(NAMED | {"columns": {"choices": "left,right"}}, (3, 3)),
    ),
    "fixed keys in PsychoPy": (
        "expName,s,left,right,k.keys/x,ba_1.wav,ba,pa,f/x,ba_2.wav,pa,ba,j/x,pa_1.wav,pa,ba,j",
        *(NAMED | KEYS, '"choices": "left,right"'),
        *(NAMED | {"columns": {"choices": "left,right"}, "buttons": ["f", "j"]}, (2, 3)),
    ),
    "fixed buttons beside choices": (
        SWAPPED.replace("left,right", "choices").replace("ba,pa", "ba|pa").replace("a,ba", "a|ba"),
        *(NAMED | BUTTONS, "one order does not fit", NAMED, (3, 3)),
    ),
    "a button that only goes on": (
        LATE.replace("audio-keyboard", "audio-button").replace(".wav,null", ".wav,0"),
        *(NAMED | BUTTONS, "screen after it"),
        *(NAMED | BUTTONS | {"only": {"trial_type": "html-button-response"}}, (2, 3)),
    ),
    "two plugins": (
        JSPSYCH + "response/audio-keyboard-response,0,ba_1.wav,f/"
        "audio-button-response,1,pa_1.wav,1",
        *(NAMED | BUTTONS | KEYS, "all took answers"),
        NAMED | BUTTONS | KEYS
        | {"only": {"trial_type": ["audio-keyboard-response", "audio-button-response"]}},
        (2, 2),
    ),
    "another task": (
        GORILLA + "check,main/1,7,1,response,1,x.wav,/2,7,2,response,3,y.wav,/"
        "3,7,3,response,ba,,ba.wav/4,7,4,response,pa,,pa.wav",
        *({}, '"file": "main"', {"columns": {"file": "main"}}, (2, 2)),
    ),
    "a choice that was never spoken": (
        *("file,word,ba,pa,other/1,ba,8,1,1/2,pa,2,8,0", {}, "so may other"),
        *({"columns": {"count": "ba,pa,other"}}, (16, 20)),
    ),
    "two questions on a screen": (
        *(QUESTIONS_ASKED, {"columns": {"correct": "Correct"}}, '"Object Name": "heard"'),
        *(HEARD | {"columns": {"correct": ""}}, (1, 2)),
    ),
    "a tool that calls everything right": (
        *(QUESTIONS_ASKED, HEARD, "scored none", HEARD | {"columns": {"correct": ""}}, (1, 2)),
    ),
    "right without a key": (
        *(WITHHELD, {"keys": {"f": "ba"}}, "line 3: no response was found"),
        *({"keys": {"f": "ba", "": "pa"}}, (2, 3)),
    ),
    "tallies that do not add up": (
        *("word,n_correct,n_wrong,n_trials/ba,5,3,10", {}, "is not the sum"),
        *({"columns": {"count": "n_trials"}}, (5, 10)),
    ),
    "more right than all": (
        *("word,n_correct,n,of/ba,5,1,8", {}, "more than all"),
        *({"columns": {"count": "of"}}, (5, 8)),
    ),
    "buttons for scores": ("word,correct/ba,1/pa,0", BUTTONS, "no effect", {}, (1, 2)),
    "keys for scores": ("word,correct/ba,1/pa,0", KEYS, "no effect", {}, (1, 2)),
    "skip": (
        *(BLOCKS, {"skip": {"block": "warmup"}}, 'no effect.*mean "warm-up"'),
        *({"skip": {"block": "warm-up"}}, (2, 2)),
    ),
    "only": (BLOCKS, {"only": {"block": ["main", "mian"]}}, "no effect", {}, (2, 3)),
    "keys": (BLOCKS, KEYS, "no effect", {}, (2, 3)),
    "reject": (BLOCKS + "/main,pa,?", {"reject": "??"}, "no effect", {"reject": "?"}, (2, 4)),
    "for a matrix": (BLOCKS, {"trials_per_row": 9}, "no effect", {}, (2, 3)),
}  # fmt: skip


@pytest.mark.parametrize("case", QUESTIONS)
def test_asked_and_then_read(write, case):
    text, settings, message, way_on, right = QUESTIONS[case]
    with pytest.raises(LogatomeError, match=message):
        score(write(text), **settings)
    assert score(write(text), **way_on) == right


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        (DISPLAYS, {"columns": {"file": "first"}}, "2 were answers with their sound in another"),
        (LOOPS, KEYS | {"columns": {"response": "one.keys"}}, '"response": "one.keys,two.keys"'),
        (DISPLAYS + "/6,7,5,response,yes,,", {}, "1 had a response, but named no sound"),
        (LATE, BUTTONS, "1 had no answer"),
        (DISPLAYS + "/6,7,5,timedOut,,ba_1.wav," * 2, {}, "1 had no answer"),
    ],
)
def test_an_answer_that_is_left_out_has_its_true_reason(write, text, settings, reason):
    assert reason in read_results(write(text), ResultsSettings(**NAMED, **settings)).notes[0]


def test_an_option_needs_an_effect_in_one_file_of_a_folder(write, tmp_path):
    write(BLOCKS, "ann.csv")
    write("word,response/ba,ba", "bob.csv")
    assert score(tmp_path, skip={"block": "warm-up"}) == (3, 3)
    with pytest.raises(LogatomeError, match="no effect"):
        score(tmp_path, skip={"block": "warmup"})


def test_what_has_no_effect_on_a_matrix(write):
    matrix = write(",p,t/p,8,2/t,1,9")
    with pytest.raises(LogatomeError, match="no effect on a confusion matrix"):
        logatome.analyze(matrix, skip={"word": "p"})
    with pytest.raises(LogatomeError, match="there are no levels"):
        logatome.analyze(matrix, criterion=50)
    with pytest.raises(LogatomeError, match="none of its phones"):
        logatome.analyze(matrix, features=write("phone,voice/P1,0/B1,1", "f.csv"))


@pytest.mark.parametrize(
    ("text", "settings", "total"),
    [
        (RHYMES, {}, (60, 53)),
        (PRAAT + "a,veal_1|veal|feel,left/a,feel_1|veal|feel,left/a,moot_1|boot|moot,right",
         NAMED, (3, 2)),
        ("word,response,x,y/veal,veal,veal,feel/moot,boot,boot,moot",
         {"columns": {"choices": "x,y"}}, (2, 1)),
    ],
)  # fmt: skip
def test_a_rhyme_test_has_two_choices_and_one_total(write, text, settings, total):
    result = logatome.analyze(write(text), **settings)
    assert result.trials.select("alternatives").unique().rows() == [(2,)]
    assert result.trials["set"].n_unique() == 2
    assert result.accuracy.select("trials", "correct").rows() == [total]


def test_a_button_that_was_never_pressed_counts_for_chance(write):
    settings = ResultsSettings(**NAMED, buttons=["ba", "pa", "ta", "unsure"], reject="unsure")
    assert set(read_results(write(LATE), settings).trials["alternatives"]) == {3}


def test_counts_of_right_answers_beside_a_matrix_are_no_responses(write):
    matrix = read_results(write("word,ba,pa,n_correct,n_trials/ba,8,2,8,10/pa,3,7,7,10")).matrix
    assert matrix.rows() == [("ba", 8, 2), ("pa", 3, 7)]


def test_what_may_be_practice_is_pointed_out(write):
    path = write("expName,s,k.keys,part/x,ba.wav,pa,WordsPrac/x,ba.wav,ba,Words/x,pa.wav,pa,Words")
    assert '"part": "WordsPrac"' in read_results(path).notes[-1]
    assert score(path, skip={"part": "WordsPrac"}) == (2, 2)


@pytest.mark.parametrize("field", ["snr", "level"])
def test_a_level_from_the_files_name(write, field):
    settings = ResultsSettings(pattern=f"{{word}}_{{{field}}}.wav", columns={"level": field})
    read = read_results(write("file,response/ba_-7.5.wav,pa/pa_0.wav,pa"), settings)
    assert read.trials[read.column(field)].to_list() == [-7.5, 0]


def test_a_guessed_code_page_is_told_and_another_can_be_named(write):
    path = write("word,response/koń,koń/kot,kot", encoding="cp1250")
    guessed = read_results(path)
    assert f'which gives "{guessed.trials["word"][0]}"' in guessed.notes[0]
    told = read_results(path, ResultsSettings(encoding="cp1250"))
    assert (told.trials["word"][0], told.notes) == ("koń", ())
    with pytest.raises(LogatomeError, match="not an encoding"):
        score(path, encoding="polish")


@pytest.mark.parametrize(
    ("name", "message"), [("a.edat2", "E-Prime"), ("a.mat", "MATLAB"), ("a.xml", "XML")]
)
def test_other_formats_are_refused_by_name(write, name, message):
    with pytest.raises(LogatomeError, match=message):
        score(write('<?xml version="1.0"?>', name))
