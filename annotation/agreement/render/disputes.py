"""A disputed item as lines for a terminal, in which what differs is never cut off."""

from more_itertools import ilen, longest_common_prefix

from annotation.agreement.model import Answer, Dispute, QuestionReport
from annotation.agreement.reading.declared import question_of_kind
from annotation.agreement.render.terminal import WIDTH, width_of, wrap
from annotation.agreement.stats.ratings import SCALES
from annotation.kinds.base import NONE
from annotation.wording import clip, count

_ANSWERS = 5  # that get lines of their own
_LONGEST, _LEAD = 450, 40  # characters of an answer, and of those before its first difference


def dispute_lines(question: QuestionReport, dispute: Dispute) -> list[str]:
    """One line if all its answers fit, or else a line or more for each."""
    by_name = 0 < sum(len(answer.annotators) for answer in dispute.answers) <= 3
    voters = [f"by {' and '.join(one.annotators)}" if by_name else f"×{one.count}" for one in dispute.answers]
    labels = [" ".join(_label(question, dispute, answer).split()) for answer in dispute.answers]
    item = clip(dispute.text or dispute.item, 44)
    line = f"{item}: {' · '.join(map('{} {}'.format, labels, voters))}"
    if width_of(line) <= WIDTH - 2:
        return [f"  {clip(line, WIDTH)}"]
    lines = [f"  {clip(dispute.text or dispute.item, WIDTH - 3)}:"]
    for label, who in zip(labels[:_ANSWERS], voters, strict=False):
        lines += wrap(f"{_from_difference(label, labels)} {clip(who)}", "    - ")
    return lines + ([f"    … and {count(len(labels) - _ANSWERS, 'more answer')}"] if labels[_ANSWERS:] else [])


def _label(question: QuestionReport, dispute: Dispute, answer: Answer) -> str:
    if question.best_match and answer.label != NONE:
        return f"image {answer.label}"
    asked = None if question.level in SCALES else question_of_kind(question.name, question.level)
    if not (asked and answer.value is not None and dispute.subject):
        return answer.label
    plain, named = (
        asked.kind.in_words(asked, answer.value),
        asked.kind.in_words_on(asked, answer.value, dispute.subject),
    )
    return answer.label if named == plain else named  # the label alone has the task's captions


def _from_difference(label: str, labels: list[str]) -> str:
    """A long answer without the start that it shares with the one most like it."""
    shared = max((ilen(longest_common_prefix([label, other])) for other in labels if other != label), default=0)
    start = max(shared - _LEAD, 0) if len(label) > _LONGEST else 0
    return clip(f"…{label[start:]}" if start else label, _LONGEST)
