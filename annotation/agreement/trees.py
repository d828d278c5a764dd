"""Questions whose answers are dependency trees."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from annotation.agreement import model
from annotation.agreement.subsets import MAX_DISPUTES, Bootstrap
from annotation.trees import Tree, tree_agreement
from annotation.wording import clip, count, natural, origin_notice, some

TreeVote = tuple[str, str, Tree]


def trees_in_words(votes: Sequence[TreeVote]) -> list[str]:
    """Three votes, each by its first word: two about the first sentence, and the last."""
    shown = [*[at for at, vote in enumerate(votes) if vote[0] == votes[0][0]][:2], len(votes) - 1]
    return [
        f"The annotator {annotator!r} gave {word.form!r}, the first word of {clip(item)!r}, the head {word.head} and "
        f"the relation {word.deprel!r}."
        for item, annotator, tree in (votes[at] for at in dict.fromkeys(shown))
        for word in tree.words[:1]
    ]


def score_trees(
    votes: Sequence[TreeVote], bootstrap: Bootstrap, origins: Counter[str], unified: Collection[str] = ()
) -> model.QuestionReport:
    """`unified` are the sentences on which a third linguist has ruled."""
    result = tree_agreement(votes, resamples=bootstrap.resamples, seed=bootstrap.seed)
    scores = {
        name: model.TreeScore(
            label=score.label,
            percent=100 * score.value,
            percent_ci=(100 * score.ci[0], 100 * score.ci[1]) if score.ci else None,
        )
        for name, score in result.scores.items()
    }
    caveats = [notice] if (notice := origin_notice(origins)) else []
    if result.unpaired:
        caveats.append(f"{count(len(result.unpaired), 'sentence')} had a single tree: {some(result.unpaired, 3)}.")
    if mismatches := result.tokenisation_mismatches:
        caveats.append(f"Tokenisation differs in {count(len(mismatches), 'sentence')}: {some(mismatches, 3)}.")
    if result.broken:
        caveats.append(f"No valid tree, and compared word by word all the same: {some(result.broken, 5, quote=False)}.")
    verdict = "No sentence has two trees. Next, have a second linguist correct some."
    if scores:
        heads, relations = scores["uas"].percent, scores["las"].percent
        left = len(set(result.differing).difference(unified))
        verdict = (
            f"The trees agree on the head of {heads:.1f}% of words, and on head and relation for {relations:.1f}%."
        )
        if left:
            verdict += f" Next, have a third linguist unify the {count(left, 'sentence')} whose trees differ."
        else:
            verdict += " Next, release the trees: none is left to unify."
        caveats.append("Attachment scores are not corrected for chance.")
    confused = sum(confusion.count for confusion in result.confusions)
    return model.QuestionReport(
        name="tree",
        level="tree",
        items=result.items + len(result.unpaired),
        annotators=len({annotator for _, annotator, _ in votes}),
        judgements=result.judgements + len(result.unpaired),
        paired_items=result.items,
        origins=dict(sorted(origins.items())),
        percent_agreement=None if result.identical is None else 100 * result.identical,
        alpha=None,
        undefined="trees are compared by attachment scores",
        verdict=verdict,
        caveats=caveats,
        confusions=[
            model.Confusion(labels=confusion.relations, count=confusion.count, percent=100 * confusion.count / confused)
            for confusion in result.confusions
        ],
        pairs=[
            model.AnnotatorPair(
                annotators=pair.annotators,
                overlap=pair.items,
                percent_agreement=None,
                coefficients={"uas": pair.uas, "las": pair.las},
            )
            for pair in result.pairs
        ],
        disputed_items=len(result.differing),
        disputed=[
            _dispute(item, result.differing[item], {who: tree for name, who, tree in votes if name == item})
            for item in sorted(result.differing, key=lambda item: -result.differing[item])[:MAX_DISPUTES]
        ],
        trees=model.Trees(scores=scores, tokenisation_mismatches=mismatches, differing=list(result.differing)),
    )


def _dispute(item: str, share: float, trees: dict[str, Tree]) -> model.Dispute:
    """Each annotator's answer is the attachments that not all of them made."""

    def arcs(tree: Tree) -> list[str]:
        forms: dict[int | None, str] = dict(enumerate(["the root", *(word.form for word in tree.words)]))
        return [f"{word.form}: {word.deprel} of {forms.get(word.head, 'no word')}" for word in tree.words]

    shared, voters = set.intersection(*(set(arcs(tree)) for tree in trees.values())), defaultdict(list)
    for annotator in sorted(trees, key=natural):
        own = [arc for arc in arcs(trees[annotator]) if arc not in shared]
        voters[some(own, 3, quote=False) or "the same attachments, but another tag, lemma or word"].append(annotator)
    return model.Dispute(
        item=clip(item, 2000),
        disagreement=round(share, 12),
        answers=[model.Answer(label=label, count=len(who), annotators=who[:10]) for label, who in voters.items()],
        text=clip(" ".join(word.form for word in trees[min(trees)].words), 500),
    )
