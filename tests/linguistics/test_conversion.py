import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.trees import Tree, Word, format_tree, read_trees, tree_fault, write_trees
from corpus_builder.linguistics.conversion import is_pdb, to_ud
from corpus_builder.linguistics.pair_file import read_pairs
from tests.benchmarks.conversion import attachment_scores, upos_accuracy
from tests.support.commands import cli
from tests.support.treebank import PDB_TREES, UD_TREES, pdb_tree

# Figure 4 of Wróblewska (2018). The first invented tree has the tags of her figure 2.
FIGURE_4 = [
    ("NOUN", "Animacy=Hum,Case=Nom,Gender=Masc,Number=Sing"),
    ("VERB", "Aspect=Imp,Mood=Ind,Number=Sing,Person=3,Tense=Pres,VerbForm=Fin"),
    ("ADP", "AdpType=Prep,Case=Gen"),
    ("NOUN", "Animacy=Inan,Case=Gen,Gender=Masc,Number=Sing"),
    ("ADP", "AdpType=Voc,Case=Gen,Variant=Short"),
    ("ADJ", "Case=Gen,Degree=Pos,Gender=Fem,Number=Sing"),
    ("NOUN", "Case=Gen,Gender=Fem,Number=Sing"),
]


def assert_is_figure_4(tree):
    changes = {}
    for number, (word, (upos, features)) in enumerate(zip(tree.words, FIGURE_4, strict=False), 1):
        assert word.upos == upos
        if difference := set(word.feats.split("|")) ^ set(features.split(",")):
            changes[number] = difference
    # What UD has changed since, as docs/trees.md lists it.
    assert changes == {2: {"Voice=Act"}, 3: {"Case=Gen"}, 5: {"Case=Gen", "AdpType=Voc", "AdpType=Prep"}}
    assert tree.words[2].misc == tree.words[4].misc == "Case=Gen"
    assert " ".join(f"{word.head}:{word.deprel}" for word in tree.words) == (
        "2:nsubj 0:root 4:case 2:obl 7:case 7:amod 2:obl 2:punct"
    )


def test_the_tags_of_figure_2_convert_to_figure_4(tmp_path):
    write_trees(tmp_path / "in.conll", PDB_TREES, "conllx")
    cli("convert-trees", tmp_path / "in.conll", "--output", tmp_path / "out.conllu")
    first, *others = read_trees(tmp_path / "out.conllu")
    assert_is_figure_4(first)
    assert (first.meta("sent_id"), first.meta("text"), len(others)) == (
        "1",
        "Rybak płynie do brzegu z dalekiej wyspy.",
        3,
    )


def test_figure_2_as_printed_with_lemmas_in_capitals(data):
    rows = (data / "aide_recovered" / "pairs.tsv").read_text(encoding="utf-8").splitlines()[1:]
    pairs = dict(
        zip((row.split("\t")[0] for row in rows), read_pairs(data / "aide_recovered" / "pairs.tsv"), strict=True)
    )
    words = (
        word._replace(form=form, lemma=form.upper(), feats=word.feats.replace("|", " "))
        for word, form in zip(PDB_TREES[0].words, pairs["6701"].a.split(), strict=True)
    )
    assert_is_figure_4(to_ud(Tree(tuple(words))))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param(
            "Żółw//subst:sg:nom:m2/3/subj nie//qub/3/neg jest/być/fin:sg:ter:imperf/0/pred "
            "dziś//adv/3/adjunct sprinterem/sprinter/subst:sg:inst:m1/3/pd",
            "NOUN:5:nsubj PART:5:advmod:neg AUX:5:cop ADV:5:advmod NOUN:0:root",
            id="copula",
        ),
        pytest.param(
            "Żółw//subst:sg:nom:m2/2/subj jest/być/fin:sg:ter:imperf/0/pred w//prep:loc:nwok/2/comp "
            "Łodzi/Łódź/subst:sg:loc:f/3/comp",
            "NOUN:2:nsubj VERB:0:root ADP:4:case PROPN:2:obl:arg",
            id="być as a verb",
        ),
        pytest.param(
            "Hamak//subst:sg:nom:m3/3/subj został/zostać/praet:sg:m3:perf/3/aux "
            "zjedzony/zjeść/ppas:sg:nom:m3:perf:aff/0/pred "
            "przez//prep:acc:nwok/3/comp kozę/koza/subst:sg:acc:f/4/comp",
            "NOUN:3:nsubj:pass AUX:3:aux:pass ADJ:0:root ADP:5:case NOUN:3:obl:agent",
            id="passive",
        ),
        pytest.param(
            "Śpię/spać/fin:sg:pri:imperf/0/pred ,//interp/3/punct bo//comp/1/adjunct "
            "pada/padać/fin:sg:ter:imperf/3/comp_fin",
            "VERB:0:root PUNCT:4:punct SCONJ:4:mark VERB:1:advcl",
            id="subordinator",
        ),
        pytest.param(
            "Pięć//num:pl:nom:f:rec/3/subj gęsi/gęś/subst:pl:gen:f/1/comp śpi/spać/fin:sg:ter:imperf/0/pred "
            "na//prep:loc/3/adjunct kilku/kilka/num:pl:loc:f:congr/4/comp łąkach/łąka/subst:pl:loc:f/5/comp",
            "NUM:2:nummod:gov NOUN:3:nsubj VERB:0:root ADP:6:case DET:6:det:nummod NOUN:3:obl",
            id="numerals",
        ),
        pytest.param(
            "Gęś//subst:sg:nom:f/5/subj je/jeść/fin:sg:ter:imperf/5/conjunct ,//interp/5/coord_punct "
            "pije/pić/fin:sg:ter:imperf/5/conjunct i//conj/0/pred "
            "śpi/spać/fin:sg:ter:imperf/5/conjunct .//interp/5/punct",
            "NOUN:2:nsubj VERB:0:root PUNCT:4:punct VERB:2:conj CCONJ:6:cc VERB:2:conj PUNCT:2:punct",
            id="coordination",
        ),
        pytest.param(
            "Śpi/spać/fin:sg:ter:imperf/0/pred w//prep:loc:nwok/1/adjunct czasie/czas/subst:sg:loc:m3/2/comp "
            "burzy/burza/subst:sg:gen:f/3/adjunct",
            "VERB:0:root ADP:4:case NOUN:2:fixed NOUN:1:obl",
            id="secondary preposition",
        ),
        pytest.param(
            "Widzę/widzieć/fin:sg:pri:imperf/0/pred gęś//subst:sg:acc:f/1/obj ,//interp/5/punct "
            "która/który/adj:sg:nom:f:pos/5/subj śpi/spać/fin:sg:ter:imperf/2/adjunct_rc tu//adv/5/adjunct_locat",
            "VERB:0:root NOUN:1:obj PUNCT:5:punct DET:5:nsubj VERB:2:acl:relcl ADV:5:advmod",
            id="relative clause with the newer labels",
        ),
        pytest.param(
            "Lubię/lubić/fin:sg:pri:imperf/0/pred spanie/spać/ger:sg:acc:n:imperf:aff/1/obj "
            "w//prep:loc:nwok/2/adjunct hamaku/hamak/subst:sg:loc:m3/3/comp",
            "VERB:0:root NOUN:1:obj ADP:4:case NOUN:2:nmod",
            id="a gerund is a noun",
        ),
        pytest.param(
            "Spał/spać/praet:sg:m1:imperf/0/pred by//qub/1/cond m/być/aglt:sg:pri:imperf:nwok/2/aglt",
            "VERB:0:root AUX:1:aux:cnd AUX:1:aux:clitic",
            id="conditional",
        ),
        pytest.param(
            "Dwa//num:pl:nom:m3:congr/0/pred więcej/dużo/adv:com/1/comp", "NUM:2:nummod ADV:0:root", id="counted adverb"
        ),
    ],
)
def test_constructions(source, expected):
    assert " ".join(f"{word.upos}:{word.head}:{word.deprel}" for word in to_ud(pdb_tree(source)).words) == expected


TAGS = "prep:gen subst:sg:gen:f num:pl:rec conj comp interp fin:sg ppas adj pred qub adv"
LABELS = "adjunct comp comp_fin conjunct mwe ne pd subj aux pre_coord abbrev_punct"


@settings(max_examples=300)
@given(st.data())
def test_any_tree_converts_to_a_tree(data):
    """Parsers produce what no grammar would."""
    order = data.draw(st.permutations(range(1, data.draw(st.integers(2, 9)))))
    heads = {number: data.draw(st.sampled_from(order[:place])) if place else 0 for place, number in enumerate(order)}
    forms, tags, labels = (st.sampled_from(text.split()) for text in ("w czasie związku z - to być rok", TAGS, LABELS))
    words = [
        Word(form := data.draw(forms), form, "_", data.draw(tags), "_", heads[n], data.draw(labels))
        for n in sorted(heads)
    ]
    converted = to_ud(Tree(tuple(words)))
    assert tree_fault(converted, converted.text) is None
    for word in converted.words if is_pdb(Tree(tuple(words))) else ():
        if word.deprel.startswith("advmod"):
            assert word.upos in ("ADV", "ADJ", "CCONJ", "DET", "PART") or "ExtPos=ADV" in word.feats


def test_the_whole_of_skladnica_converts(data, tmp_path):
    source, output = data / "pdb_original" / "skladnica.conll.gz", tmp_path / "ud.conllu"
    result = cli("convert-trees", source, "--output", output, "--json").json
    assert (result["sentences"], result["unknown_tags"], result["unknown_relations"]) == (901, {}, {})
    assert not any(tree_fault(tree, tree.text) for tree in read_trees(output))


def test_converted_trees_pass_the_official_validator(data, tmp_path):
    pytest.importorskip("udtools")
    cli("convert-trees", data / "pdb_original" / "skladnica.conll.gz", "--output", tmp_path / "ud.conllu")
    command = [sys.executable, "-m", "udtools.cli", "--lang", "pl", "--level", "5", tmp_path / "ud.conllu"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.strip()) == (0, "*** PASSED ***")


def test_accuracy_on_held_out_data(data):
    assert upos_accuracy(read_trees(data / "ud_polish_pdb" / "cdscorpus_r2.18.conllu.gz")).value >= 0.97
    scores = attachment_scores(data, half=1)
    assert scores["uas"].value >= 0.90 and scores["las"].value >= 0.80


def convert(tmp_path, text, expect=0):
    (tmp_path / "in.conll").write_text(text, encoding="utf-8")
    return cli("convert-trees", tmp_path / "in.conll", "--output", tmp_path / "out.conllu", expect=expect)


def test_a_taggers_output_has_its_tags_converted(tmp_path):
    result = convert(tmp_path, "1\tGęsi\tgęś\t_\tsubst:pl:nom.acc:f\t_\n2\tśpią\tspać\t_\tfin:pl:ter:imperf\t_\n")
    (tree,) = read_trees(tmp_path / "out.conllu", validate=False)
    assert tree.words[0][2:6] == ("NOUN", "subst:pl:nom.acc:f", "Case=Acc,Nom|Gender=Fem|Number=Plur", None)
    assert "only its tags" in result.err


def test_other_schemes_are_not_taken_for_pdb():
    german = pdb_tree("So//ADV/2/pd ist/sein/VAFIN/0/root es//PPER/2/sb")
    assert [is_pdb(tree) for tree in (PDB_TREES[0], UD_TREES[0], german)] == [True, False, False]


def test_converting_twice_changes_nothing():
    assert [to_ud(tree) for tree in UD_TREES] == UD_TREES


def test_what_could_not_be_converted_is_reported(tmp_path):
    text = format_tree(PDB_TREES[1]).replace("\tobj", "\todd").replace("\tadj\tadj", "\tzzz\tzzz")
    warnings = convert(tmp_path, text.replace("3\tpunct", "0\tpunct")).err
    assert all(part in warnings for part in ("became X: zzz (1)", "became dep: odd (1)", "several roots"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n", "not NKJP's, such as 'VB'"),
        (
            format_tree(PDB_TREES[0]) + format_tree(PDB_TREES[1]).replace("3\tsubj", "1\tsubj"),
            "line 10: the heads form",
        ),
    ],
    ids=["English", "cycle"],
)
def test_bad_input_writes_nothing(tmp_path, text, message):
    assert message in convert(tmp_path, text, expect=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["in.conll"]


def test_the_source_is_never_overwritten(tmp_path):
    write_trees(tmp_path / "in.conll", PDB_TREES)
    assert (
        "replace its source"
        in cli("convert-trees", tmp_path / "in.conll", "--output", tmp_path / "in.conll", expect=2).err
    )
