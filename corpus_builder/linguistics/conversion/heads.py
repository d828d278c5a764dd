"""The changes of head. In the Polish Dependency Bank function words govern; in UD content words do.

A preposition becomes the `case` of its noun, a copula the `cop` of its predicate, a subordinator the `mark` of its
clause, and a numeral the `nummod` of its noun. A coordination is headed by its first conjunct.
"""

from corpus_builder.linguistics.conversion.nodes import Node, top_down

_COPULAS = {"być", "bywać"}
_PASSIVE_AUXILIARIES = {*_COPULAS, "zostać", "zostawać"}
_NUMERALS = ("num", "numcol")
_COMPLEMENTS = ("comp", "comp_fin", "comp_inf", "comp_ag")


def promote_content_words(nodes: list[Node]) -> None:
    """Work upwards, so that each rule finds its dependents already headed by content words."""
    for node in reversed(top_down(nodes)):
        if node.relation in ("fixed", "flat"):
            continue
        if node.label == "aglt" and node.parent and node.parent.label == "cond" and node.parent.parent:
            node.attach(node.parent.parent)  # in "chciał by m", since an auxiliary has no dependents
        elif node.labelled("conjunct") and node.kind not in _NUMERALS:
            _coordination(node)
        elif node.kind == "comp" or (node.labelled("comp_fin") and _ends_in(node, "comp")):
            _subordinator(node)
        elif node.kind == "prep" or _ends_in(node, "prep"):
            _preposition(node)
        elif node.kind in _NUMERALS:
            _numeral(node)
        elif node.is_clause:
            _copula(node)


def _ends_in(node: Node, kind: str) -> bool:
    return any(child.relation == "fixed" and child.kind == kind for child in node.children)


def _coordination(conjunction: Node) -> None:
    """The first conjunct heads the others. Conjunctions and commas go to the conjunct after them."""
    first, *others = conjunction.labelled("conjunct")
    shared = [child for child in conjunction.children if child.label != "conjunct" and child.relation != "fixed"]
    conjunction.yield_to(first, "punct" if conjunction.kind == "interp" else "cc")
    for other in others:
        other.relation = "conj"
    for word in [conjunction, *shared]:
        word.of_clause = first.is_clause
        links = word is conjunction or word.kind == "interp" or word.label in ("pre_coord", "coord")
        after = [other for other in others if other.number > word.number > first.number]
        if links and after:
            word.attach(after[0], "punct" if word.kind == "interp" else "cc")


def _subordinator(subordinator: Node) -> None:
    if clauses := subordinator.labelled(*_COMPLEMENTS):
        for child in subordinator.children:
            child.of_clause = clauses[0].is_clause
        subordinator.yield_to(clauses[0], "mark")


def _preposition(preposition: Node) -> None:
    objects = preposition.labelled(*_COMPLEMENTS)
    if not objects and preposition.has("fixed"):  # "w czasie wojny" may have its noun as an adjunct
        objects = [child for child in preposition.labelled("adjunct") if child.is_nominal and not child.has("case")]
    if objects:
        preposition.yield_to(objects[0], "mark" if objects[0].is_clause else "case")


def _numeral(numeral: Node) -> None:
    if nouns := [child for child in numeral.labelled("comp", "conjunct") if not child.has("case")]:
        governs = "rec" in numeral.tag.values and "gen" in nouns[0].tag.values
        intensifiers = [child for child in numeral.children if child.kind == "adv" and child is not nouns[0]]
        numeral.yield_to(nouns[0], "nummod:gov" if governs else "nummod", keep=["abbrev_punct"])
        for word in intensifiers:
            word.attach(numeral)


def _copula(verb: Node) -> None:
    predicates = verb.labelled("pd")
    if (verb.kind, verb.lemma) == ("pred", "to"):  # "To był błąd" has only a subject
        predicates = predicates or verb.labelled("subj")
    elif not predicates or verb.lemma not in (_PASSIVE_AUXILIARIES if predicates[0].kind == "ppas" else _COPULAS):
        return
    if predicates:
        for child in verb.children:
            child.of_clause = True
        verb.yield_to(predicates[0], "aux:pass" if predicates[0].kind == "ppas" else "cop")
