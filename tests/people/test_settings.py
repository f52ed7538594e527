import re
import tomllib

import pytest
from pydantic import ValidationError

from logatome.people.forms import built_in_texts
from logatome.people.settings import LISTENING_TEXTS, Listening

SEX = {"name": "sex", "text": "Sex?", "choices": ["f", "m"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"texts": {"concent": "x"}}, 'Did you mean "consent"'),
        ({"texts": {"progress": "{trail}"}}, 'Did you mean "trial"'),
        ({"design": "shared", "overlap": 1}, "`overlap` needs"),
        ({"repeat_sessions": 2}, "names session 2"),
        ({"completion_url": "javascript:alert(1)"}, "completion_url"),
        ({"ways_out": {"full": {"url": "javascript:alert(1)"}}}, "ways_out.full.url"),
        ({"ways_out": {"full": "panel.example.org/full"}}, "ways_out.full.url"),
        ({"ways_out": {"screend": "C1"}}, 'Did you mean "screened"'),
        ({"questions": [SEX, SEX]}, "Two questions"),
        ({"questions": [{**SEX, "accept": ["F"]}]}, 'Did you mean "f"'),
        ({"questions": [{**SEX, "min": 1}]}, "not both"),
    ],
)
def test_wrong_settings_are_explained(settings, message):
    with pytest.raises(ValidationError, match=message):
        Listening(listeners=2, **settings)


def test_each_text_is_there_in_both_languages_with_the_same_fields():
    english, german = (built_in_texts(LISTENING_TEXTS, language) for language in ("en", "de-AT"))
    assert {name for name in english if english[name] == german[name]} == {"start"}
    for name in english:
        assert re.findall("{.*?}", english[name]) == re.findall("{.*?}", german[name])
    assert built_in_texts(LISTENING_TEXTS, "fr") == english


def test_each_text_of_the_test_is_used_by_a_page():
    folder = LISTENING_TEXTS.parent
    paths = [
        *folder.glob("static/*.js"),
        *folder.parent.glob("static/*.js"),
        folder / "procedure.py",
        folder / "open_link.py",
    ]
    code = "".join(path.read_text(encoding="utf-8") for path in paths)
    own = tomllib.loads(LISTENING_TEXTS.read_text(encoding="utf-8"))
    assert [name for name in own if f'"{name}"' not in code] == []
    scripts = "".join(path.read_text(encoding="utf-8") for path in paths[:-1])
    asked = set(re.findall(r'(?:text|paragraphs)\("(\w+)"', scripts))
    assert asked <= set(built_in_texts(LISTENING_TEXTS))
