import ast
import re
from pathlib import Path

import pytest

import annotation
import corpus_builder
from annotation.protocols.declared import translated_guidelines
from annotation.protocols.phrases import FIELD, catalogue
from annotation.protocols.registry import BUILT_IN, protocol_class
from corpus_builder.campaign.guidelines import instructions_for
from tests.protocols.tasks import declared

LANGUAGES = ("pl", "de", "zh")
PAGES = [task for task in BUILT_IN if task != "tree"]


def test_every_phrase_has_every_shipped_language_with_its_fields():
    for english, translations in catalogue().items():
        fields = {language: set(FIELD.findall(text)) for language, text in translations.items()}
        assert fields == {language: set(FIELD.findall(english)) for language in LANGUAGES}, english


def test_every_phrase_that_a_page_says_is_in_the_catalogue():
    sources = [file for package in (annotation, corpus_builder) for file in Path(package.__path__[0]).rglob("*.py")]
    texts = [file.read_text(encoding="utf-8") for file in sources if "cli" not in file.parts]
    calls = [node for text in texts if "say(" in text for node in ast.walk(ast.parse(text)) if type(node) is ast.Call]
    said = [call.args[0] for call in calls if call.args and ast.unparse(call.func).rpartition(".")[2] == "say"]
    assert {phrase.value for phrase in said if isinstance(phrase, ast.Constant)} <= catalogue().keys()


@pytest.mark.parametrize("task", PAGES)
def test_a_built_in_page_has_no_english_left(task):
    protocol = protocol_class(task)({"page_language": "zh", "taxonomy": {"类": {"狗": {}}}})
    config = protocol.config()
    words = re.findall(r'(?:Header value|requiredMessage|placeholder)="([^"]*)"', config)
    words += re.findall(r"bdi&gt;([^&]*)&lt;/bdi", config)
    assert set(re.findall("[A-Za-z]{2,}", " ".join(words))) <= {"Ctrl", "Enter", "Tab"}
    assert all(translated_guidelines(protocol.guidelines, code) != protocol.guidelines for code in LANGUAGES)
    assert not protocol.audit_guidelines or protocol.audit_guidelines in catalogue()


def test_a_right_to_left_language_turns_the_page():
    assert "direction: rtl" in declared(page_language="he").config() and "direction: rtl" not in declared().config()


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"kind": "boxes"}, ["draw a box", "move it", "resize it", "To remove", "“Nothing to mark”"]),
        ({"kind": "spans", "choices": ["a", "b"]}, ["Choose a label", "across words", "“Nothing to mark”"]),
        ({"kind": "rating", "scale": [-50, 50]}, ["slider"]),
        ({"kind": "text", "start_from": "by_beta"}, ["holds a draft"]),
        ({"kind": "rank", "among": ["by_alpha", "by_beta"]}, ["the best first"]),
        ({"kind": "rating"}, ["Press the key"]),
    ],
)
def test_the_guidelines_end_with_how_to_work_each_control(question, words):
    keys = {"show": ["image", "caption"], "questions": [{"name": "one", **question}]}
    english, chinese = (instructions_for(declared(keys, page_language=code), "").text for code in ("en", "zh"))
    assert all(each in english for each in words) and ("Press the key" in english) == ("Press the key" in words)
    assert set(re.findall("[A-Za-z]{2,}", chinese)) <= {"Shift", "Update"}
