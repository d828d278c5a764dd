"""Telling which Label Studio account is an annotator's own. Any Community account can answer anybody's task."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from annotation.labelstudio.exports import Annotation


class AccountEvidence:
    """Who answered whose tasks in one exported file."""

    def __init__(self) -> None:
        self._answers: dict[str, Counter[str]] = defaultdict(Counter)
        self._emails: dict[str, str] = {}

    def add(self, annotator: str, annotation: Annotation) -> None:
        if annotation.account:
            self._answers[annotator][annotation.account] += 1
            if annotation.email:
                self._emails[annotation.account] = annotation.email.casefold()

    def owners(self, stated: Mapping[str, str], usual: Mapping[str, str], everyone: list[str]) -> dict[str, str | None]:
        """Each annotator's account, or None if the file cannot tell.

        In order: the account `stated` by the server or the user; one whose e-mail address is the annotator's name;
        their `usual` one in earlier imports; the one that answered most of their tasks and is nobody else's.
        """
        names = {name.casefold(): name for name in everyone}
        by_email = {
            names[key]: account
            for account, email in self._emails.items()
            for key in (email, email.partition("@")[0])
            if key in names
        }
        certain = {**by_email, **stated}
        return {
            annotator: certain.get(annotator) or self._infer(annotator, set(certain.values()), usual)
            for annotator in self._answers
        }

    def _infer(self, annotator: str, taken: set[str], usual: Mapping[str, str]) -> str | None:
        counts = self._answers[annotator]
        if usual.get(annotator) in counts.keys() - taken:
            return usual[annotator]
        if annotator in usual:
            taken = taken | set(usual.values())
        # People who each run a server of their own are all account 1, so a file with one account proves nothing.
        if len({account for seen in self._answers.values() for account in seen}) > 1:
            most = {account: max(seen[account] for seen in self._answers.values()) for account in counts}
            taken = taken | {account for account in counts if counts[account] < most[account]}
        ranked = [(account, count) for account, count in counts.most_common() if account not in taken]
        return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]) else None
