"""Tags of the National Corpus of Polish (NKJP), and what they are in Universal Dependencies.

The target is the usage of the UD_Polish-PDB treebank. Tags say nothing of pronouns, determiners and auxiliaries as UD
understands them, so these closed classes are listed by lemma.
"""

import re
from typing import NamedTuple

from annotation.trees import Word
from annotation.trees.tree import EMPTY


def _table(**groups: str) -> dict[str, str]:
    """Each word of a group, mapped to the group's name."""
    return {word: name for name, words in groups.items() for word in words.split()}


_UPOS = _table(
    NOUN="subst depr ger brev",
    ADJ="adj adja adjc adjp pact pacta ppas",
    ADV="adv",
    ADP="prep",
    NUM="num numcol numcomp",
    PRON="ppron12 ppron3 siebie",
    VERB="fin praet cond impt imps inf pcon pant winien pred",
    AUX="aglt bedzie",
    CCONJ="conj",
    SCONJ="comp",
    PART="qub part",
    INTJ="interj",
    PUNCT="interp",
    SYM="sym emo",
    X="burk frag ign xxx xxs dig romandig",
)
_PRONOUNS = _table(
    Dem="to tamto owo",
    Int="kto co któż cóż",
    Ind="ktoś coś ktokolwiek cokolwiek",
    Neg="nikt nic",
    Tot="wszystko wszyscy",
)
_DETERMINERS = _table(
    Dem="ten tamten ów taki tenże takiż tyle tyleż",
    Rel="który",
    Int="jaki jakiż któryż czyj ile ileż",
    Ind="jakiś któryś czyjś jakikolwiek którykolwiek czyjkolwiek pewien niektóry niejaki niejeden kilka kilkanaście "
    "kilkadziesiąt kilkaset parę paręnaście parędziesiąt paręset wiele niewiele dużo mało niemało sporo więcej mniej "
    "najwięcej trochę ileś",
    Neg="żaden niczyj",
    Tot="każdy wszystek wszelki wszelaki oba obydwa oboje",
    Prs="mój twój swój nasz wasz",
)
_PRO_ADVERBS = _table(
    Dem="tak tu tutaj tam wtedy wówczas stąd stamtąd tędy tamtędy dotąd odtąd dlatego",
    Int="jak kiedy gdzie dlaczego czemu skąd dokąd którędy odkąd",
    Ind="kiedyś gdzieś jakoś skądś dokądś gdziekolwiek kiedykolwiek",
    Neg="nigdy nigdzie znikąd donikąd",
    Tot="zawsze wszędzie zewsząd",
)
_POSSESSORS = {
    "mój": "Number[psor]=Sing Person=1",
    "twój": "Number[psor]=Sing Person=2",
    "nasz": "Number[psor]=Plur Person=1",
    "wasz": "Number[psor]=Plur Person=2",
    "swój": "Reflex=Yes",
}
_ABBREVIATED = _table(
    ADV="między_innymi na_przykład i_tak_dalej i_tym_podobne tak_zwany to_jest to_znaczy ewentualnie",
    ADP="do_spraw według koło",
    PART="około",
    ADJ="święty były",
)
_PUNCTUATION = _table(
    Peri=".", Comm=",", Dash="- – — ‒ −", Qest="?", Excl="!", Colo=":", Semi=";", Elip="… ...", Slsh="/",
    Brck="( ) [ ] { }", Quot="\" ' „ ” “ « » ‘ ’",
)  # fmt: skip
_SIDES = _table(Ini="( [ { „", Fin=") ] } ”")

_FINITE = "Mood=Ind VerbForm=Fin"
_CLASS_FEATURES = {
    "fin": f"{_FINITE} Tense=Pres Voice=Act",
    "bedzie": f"{_FINITE} Tense=Fut",
    "praet": f"{_FINITE} Tense=Past Voice=Act",
    "imps": f"{_FINITE} Person=0 Tense=Past Voice=Act",
    "winien": f"{_FINITE} Tense=Pres VerbType=Mod Voice=Act",
    "pred": f"{_FINITE} Tense=Pres VerbType=Quasi",
    "cond": "Mood=Cnd VerbForm=Fin Voice=Act",
    "impt": "Mood=Imp VerbForm=Fin Voice=Act",
    "inf": "VerbForm=Inf Voice=Act",
    "pcon": "Tense=Pres VerbForm=Conv Voice=Act",
    "pant": "Tense=Past VerbForm=Conv Voice=Act",
    "pact": "VerbForm=Part Voice=Act",
    "ppas": "VerbForm=Part Voice=Pass",
    "ger": "VerbForm=Vnoun",
    "depr": "Polite=Depr",
    "ppron12": "PronType=Prs",
    "ppron3": "PronType=Prs",
    "siebie": "PronType=Prs Reflex=Yes",
    "prep": "AdpType=Prep",
    "adja": "Hyph=Yes",
    "adjc": "Variant=Short",
    "adjp": "PrepCase=Pre",
    "num": "NumForm=Word",
    "numcol": "NumForm=Word NumType=Sets",
    "brev": "Abbr=Yes",
    "dig": "NumForm=Digit",
    "romandig": "NumForm=Roman",
    "ign": "Foreign=Yes",
    "xxx": "Foreign=Yes",
}
_VALUE_FEATURES = {
    "sg": "Number=Sing", "pl": "Number=Plur",
    "nom": "Case=Nom", "gen": "Case=Gen", "dat": "Case=Dat", "acc": "Case=Acc", "inst": "Case=Ins", "loc": "Case=Loc",
    "voc": "Case=Voc",
    "m1": "Animacy=Hum Gender=Masc", "m2": "Animacy=Nhum Gender=Masc", "m3": "Animacy=Inan Gender=Masc",
    "f": "Gender=Fem", "n": "Gender=Neut", "n1": "Gender=Neut", "n2": "Gender=Neut",
    "p1": "Animacy=Hum Gender=Masc", "p2": "Gender=Neut", "p3": "Gender=Neut",
    "pri": "Person=1", "sec": "Person=2", "ter": "Person=3",
    "pos": "Degree=Pos", "com": "Degree=Cmp", "comp": "Degree=Cmp", "sup": "Degree=Sup",
    "imperf": "Aspect=Imp", "perf": "Aspect=Perf",
    "aff": "Polarity=Pos", "neg": "Polarity=Neg",
    "akc": "Variant=Long", "nakc": "Variant=Short", "wok": "Variant=Long", "nwok": "Variant=Short",
    "praep": "PrepCase=Pre", "npraep": "PrepCase=Npr",
    "col": "NumType=Sets", "pt": "Number=Ptan",
}  # fmt: skip
_PARTICLE_FEATURES = {
    "się": "PronType=Prs Reflex=Yes",
    "nie": "Polarity=Neg",
    "czy": "PartType=Int",
    "czyż": "PartType=Int",
    "może": "PartType=Mod",
}
AUXILIARY_PARTICLES = {"by": "aux:cnd", "niech": "aux:imp", "niechaj": "aux:imp"}


class Tag(NamedTuple):
    """`subst:sg:nom:m1` is the class `subst` with three values."""

    kind: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return ":".join((self.kind, *self.values))


def read_tag(word: Word) -> Tag | None:
    """A word's NKJP tag, whether it is whole in a tag column or has its values under FEATS. None if it has none."""
    kind, *values = (word.upos if word.xpos == EMPTY else word.xpos).lower().split(":")
    if kind not in _UPOS:
        return None
    if not values and word.feats != EMPTY and "=" not in word.feats:
        values = re.findall(r"[^|:\s]+", word.feats.lower())
    return Tag("part" if kind == "qub" else kind, tuple(values))


def universal_tag(form: str, lemma: str, tag: Tag) -> str:
    """The UPOS, as far as a word can be judged alone. Być counts as an auxiliary, which it mostly is."""
    kind, base = tag.kind, lemma.lower()
    if kind in ("subst", "depr", "brev") and _is_name(form, lemma):
        return "PROPN"
    if (kind == "subst" and base in _PRONOUNS) or (kind == "part" and base == "się"):
        return "PRON"
    if kind in ("adj", "num", "numcol") and base in _DETERMINERS:
        return "DET"
    if (kind, base) == ("pred", "to") or (kind == "part" and base in AUXILIARY_PARTICLES):
        return "AUX"
    if _UPOS[kind] == "VERB" and base == "być":
        return "AUX"
    if kind == "brev":
        return _ABBREVIATED.get(base.replace(" ", "_"), "NOUN")
    return _UPOS[kind]


def _is_name(form: str, lemma: str) -> bool:
    """Names keep their capital in the lemma. But some sources print every lemma in capitals."""
    if lemma.isupper() and len(lemma) > 1:
        return form[:2].isupper()
    return lemma[:1].isupper()


def universal_features(lemma: str, tag: Tag, upos: str) -> dict[str, str]:
    """The UD features. A value that a tagger left open (`nom.acc`) becomes a list (`Case=Acc,Nom`)."""
    features = _features(_CLASS_FEATURES.get(tag.kind, ""))
    for value in tag.values:
        options = [_features(_VALUE_FEATURES.get(option, "")) for option in value.split(".")]
        for name in {name for option in options for name in option}:
            features[name] = ",".join(sorted({option[name] for option in options if name in option}))
    features |= _features(_lexical_features(lemma, tag, upos))
    if tag.kind == "fin" and "perf" in tag.values:
        features["Tense"] = "Fut"
    if upos == "DET":
        features.pop("Degree", None)
        features.pop("NumForm", None)
    return features


def _lexical_features(lemma: str, tag: Tag, upos: str) -> str:
    base = lemma.lower()
    if upos == "DET" and base in _POSSESSORS:
        return f"Poss=Yes PronType=Prs {_POSSESSORS[base]}"
    if tag.kind == "part":
        return _PARTICLE_FEATURES.get(base, "")
    if tag.kind == "interp" and base in _PUNCTUATION:
        return f"PunctType={_PUNCTUATION[base]}" + (f" PunctSide={_SIDES[base]}" if base in _SIDES else "")
    if tag.kind == "comp":
        return {"jak": "ConjType=Comp", "niż": "ConjType=Comp", "jako": "ConjType=Pred"}.get(base, "")
    if upos in ("NUM", "ADJ") and re.fullmatch(r"[\d.,]+|[IVXLCDM]+", lemma):
        form = "Digit" if lemma[0].isdigit() else "Roman"
        return f"NumForm={form} NumType={'Card' if upos == 'NUM' else 'Ord'}"
    kinds = {"PRON": _PRONOUNS, "DET": _DETERMINERS, "ADV": _PRO_ADVERBS}.get(upos, {})
    return f"PronType={kinds[base]}" if base in kinds else ""


def _features(text: str) -> dict[str, str]:
    return dict(feature.split("=") for feature in text.split())


def format_features(features: dict[str, str]) -> str:
    """The FEATS column, in the order that CoNLL-U prescribes."""
    return "|".join(f"{name}={features[name]}" for name in sorted(features, key=str.lower)) or EMPTY
