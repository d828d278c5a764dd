"""From stored evidence and settings to verdicts. Nothing here reads a file, the database or the clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from corpus_builder.filters.rules import Check, picture_checks, placeholder_check, refusal, web_host
from corpus_builder.records import Candidate, CandidateStatus, Evidence
from corpus_builder.settings.filters import FilterSettings

_BEFORE_DOWNLOAD = ("blocked_host", "ad_url", "overruled")


@dataclass
class Verdict:
    rank: int
    status: CandidateStatus
    reason: str | None = None
    checks: list[Check] = field(default_factory=list)
    twin: int | None = None  # the rank of the most similar better picture


@dataclass(frozen=True)
class SentenceVerdicts:
    verdicts: list[Verdict]  # one for each candidate, in the order given
    missing: int  # how many more pictures that pass are wanted

    def changes(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        """The verdicts that differ from those stored with the candidates."""
        pairs = zip(candidates, self.verdicts, strict=True)
        return [new for old, new in pairs if (old.status, old.reason) != (new.status, new.reason)]


def decide(
    candidates: Sequence[Candidate], settings: FilterSettings, *, top: int, enabled: bool = True, explain: bool = True
) -> SentenceVerdicts:
    """Decide one sentence's candidates. With `enabled` off, only the user's own word and equal files drop any.

    Without `explain`, a verdict lacks the checks that its picture has passed.
    """
    if not enabled:
        candidates = [replace(c, picture=c.picture and replace(c.picture, measurements=None)) for c in candidates]
    verdicts = {candidate.rank: _alone(candidate, settings, enabled, explain) for candidate in candidates}
    passing = {
        candidate.rank: candidate for candidate in candidates if verdicts[candidate.rank].status == CandidateStatus.KEPT
    }

    place = {rank: rank for rank in passing}  # a better copy takes the place of the first copy
    for rank, (twin, bits, copy) in nearest_twins(list(passing.values()), settings).items():
        verdicts[rank].twin = twin
        if copy or explain:
            check = Check("near_duplicate", copy, "differing bits", bits, "duplicate_bits", settings.duplicate_bits)
            verdicts[rank].checks.append(check)
        if copy:
            verdicts[rank].status, verdicts[rank].reason = CandidateStatus.DROPPED, "near_duplicate"
            place[twin] = min(place[twin], rank)
            del passing[rank]

    deep = enabled and settings.use_model and settings.model_depth > top
    by_fit = deep and all(candidate.fit is not None for candidate in passing.values())
    order = sorted(passing.values(), key=lambda c: (not c.overrule, -(c.fit or 0) if by_fit else 0, place[c.rank]))
    for candidate in order[top:]:
        verdicts[candidate.rank].status = CandidateStatus.DROPPED
        verdicts[candidate.rank].reason = "outscored" if by_fit else "surplus"
    return SentenceVerdicts(list(verdicts.values()), max(0, (settings.model_depth if deep else top) - len(passing)))


def _alone(candidate: Candidate, settings: FilterSettings, enabled: bool, explain: bool) -> Verdict:
    """The verdict before the sentence's other candidates are considered."""
    picture = candidate.picture
    refused_before = candidate.status == CandidateStatus.DROPPED and candidate.reason in _BEFORE_DOWNLOAD
    if not picture and not refused_before and candidate.status not in (CandidateStatus.PENDING, CandidateStatus.RETRY):
        return Verdict(candidate.rank, candidate.status, candidate.reason)

    filtered = picture.measurements is not None if picture else enabled
    refused = refusal(candidate.url, settings, ads=filtered)
    checks = [refused] if refused else []
    if picture and filtered:
        paths = candidate.repeats and candidate.repeats.get(web_host(candidate.url) or "")
        if paths and settings.placeholder_paths:
            checks.append(placeholder_check(paths, settings))
        checks += picture_checks(picture, settings, passed_too=explain)

    if candidate.overrule is None:
        reason = next((check.reason for check in checks if check.failed), None)
    else:
        reason = None if candidate.overrule else "overruled"
    if reason:
        return Verdict(candidate.rank, CandidateStatus.DROPPED, reason, checks)
    if picture or refused_before:
        return Verdict(candidate.rank, CandidateStatus.KEPT if picture else CandidateStatus.PENDING, None, checks)
    return Verdict(candidate.rank, candidate.status, candidate.reason, checks)


def distance(one: Evidence, other: Evidence) -> int:
    return (int(one.phash, 16) ^ int(other.phash, 16)).bit_count()


def may_hold_copies(hashes: Iterable[int], settings: FilterSettings) -> bool:
    """Whether `nearest_twins` could find a copy among the pictures with these perceptual hashes."""
    most = max(settings.duplicate_bits, 0)  # equal files are copies under any setting
    return any((one ^ other).bit_count() <= most for one, other in combinations(hashes, 2))


def nearest_twins(candidates: Sequence[Candidate], settings: FilterSettings) -> dict[int, tuple[int, int, bool]]:
    """By rank: the rank of the most similar better picture, the bits that differ, and whether it is a copy.

    The best picture of all has no entry. A copy is compared only with pictures that stay, so that a chain of slight
    differences never drops a picture with no twin left.
    """
    pictures = [(candidate, candidate.picture) for candidate in candidates if candidate.picture]
    pictures.sort(key=lambda pair: _quality(*pair))
    staying: list[tuple[int, Evidence]] = []
    found = {}
    for candidate, picture in pictures:
        copy = False
        if staying:
            bits, different, rank = min((distance(picture, p), p.sha256 != picture.sha256, r) for r, p in staying)
            filtered = picture.measurements is not None
            # An annotator's answer is an image's hash, so not even an overrule can show one file twice.
            copy = not different or (filtered and bits <= settings.duplicate_bits and not candidate.overrule)
            found[candidate.rank] = (rank, bits, copy)
        if not copy:
            staying.append((candidate.rank, picture))
    return found


def _quality(candidate: Candidate, picture: Evidence) -> tuple[int, ...]:
    """Sorts the best copy first."""
    return not candidate.overrule, -picture.width * picture.height, -picture.bytes, candidate.rank
