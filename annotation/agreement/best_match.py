"""The figures of a pick among an item's own list of pictures, such as best-match."""

from dataclasses import replace
from functools import cached_property
from itertools import combinations, compress, starmap

import numpy as np

from annotation.agreement import model
from annotation.agreement.blind import Blind
from annotation.agreement.outcomes import Outcomes, SamePicture
from annotation.agreement.reading.choices import Choices
from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.arrays import Floats, Ints, Mask, defined, divide, tally
from annotation.agreement.stats.ratings import Ratings, Scale
from annotation.agreement.subsets import Bootstrap, subset
from annotation.kinds.base import NONE


def _mean(values: Floats) -> float | None:
    return defined(values.mean()) if len(values) else None


def _counts(ratings: Ratings) -> Floats:
    return np.asarray(tally(ratings.item, ratings.value, (len(ratings.items), len(ratings.scale.labels))).toarray())


def _different(counts: Floats) -> Mask:
    """The items on which everybody chose an image, but not the same."""
    return np.asarray((counts[:, 0] == 0) & (counts.max(axis=1) < counts.sum(axis=1)))


class BestMatchAnalysis:
    """Agreement is measured on `ratings`, and the items are counted from `outcomes`, which rest on every vote."""

    def __init__(self, ratings: Ratings, choices: Choices, outcomes: Outcomes, blind: Blind | None) -> None:
        self.ratings, self.choices, self.outcomes, self.blind = ratings, choices, outcomes, blind
        self.candidates = np.array([len(images) for images in choices.candidates])
        self.counts = _counts(ratings)
        self.sizes = self.counts.sum(axis=1)

    def summary(self, bootstrap: Bootstrap, same_picture: SamePicture | None) -> model.BestMatch:
        ratings, choices, outcomes, free = self.ratings, self.choices, self.outcomes, self.choices.free
        matched = replace(ratings, value=(ratings.value > 0).astype(int), scale=Scale("nominal", [NONE, "an image"]))
        kept = outcomes.matched
        return model.BestMatch(
            strata=[self._stratum(size, bootstrap) for size in np.unique(self.candidates).tolist()],
            pooled_alpha=defined(Alpha(replace(ratings, stratum=None)).value),
            baselines=self._baselines(self.blind) if self.blind else [],
            any_match=subset("Is there any match?", matched, bootstrap),
            which_image=subset("Which image, of those who chose one?", ratings.only(free), bootstrap),
            funnel=self._funnel(),
            withdrawn=outcomes.withdrawn,
            shuffled=choices.shuffled,
            slots=_places(choices.slot[free], choices.offered[free]),
            ranks=_places(ratings.value[free], self.candidates[ratings.item[free]]),
            near_duplicates=self._near_duplicates(same_picture) if same_picture else None,
            kept=self._outcome(kept),
            dropped=self._outcome(outcomes.complete & ~kept),
            audit=outcomes.audit(),
            from_search=outcomes.judgements.asked.kind.makes_samples,
        )

    def _shares(self, size: int) -> Floats:
        """How often each position was chosen, in the items with this many candidates and two judgements."""
        totals = self.counts[(self.candidates == size) & (self.sizes > 1)].sum(axis=0)
        return divide(totals, totals.sum())

    def _stratum(self, size: int, bootstrap: Bootstrap) -> model.Stratum:
        part = subset(str(size), self.ratings.only(self.candidates[self.ratings.item] == size), bootstrap)
        chance = defined(100 * (self._shares(size) ** 2).sum())
        return model.Stratum(**part.model_dump(), candidates=size, percent_chance=chance)

    def _funnel(self) -> model.MatchFunnel:
        counts, complete = _counts(self.outcomes.judgements.ratings), self.outcomes.complete
        nones, sizes = counts[:, 0], counts.sum(axis=1)
        return model.MatchFunnel(
            same_image=int((complete & (counts[:, 1:].max(axis=1) == sizes)).sum()),
            both_none=int((complete & (nones == sizes)).sum()),
            one_none=int((complete & (nones > 0) & (nones < sizes)).sum()),
            different=int((complete & _different(counts)).sum()),
            incomplete=self.outcomes.incomplete,
        )

    def _baselines(self, blind: Blind) -> list[model.Baseline]:
        """Expected scores, computed and not sampled."""
        paired = self.sizes > 1
        sizes, candidates = self.sizes[paired], self.candidates[paired]
        positions, most = np.arange(self.counts.shape[1]), self.counts.shape[1] - 1
        offered = positions <= np.arange(most + 1)[:, None]
        guesses = {"pick an image at random": offered & (positions > 0), "pick at random, or none": offered}

        def baseline(name: str, weights: Floats) -> model.Baseline:
            shares = divide(weights, weights.sum(axis=1, keepdims=True), 0)[candidates]
            agreement, pooled = (shares**2).sum(axis=1), sizes @ shares / sizes.sum()
            return model.Baseline(
                name=name,
                percent_agreement=round(100 * agreement.mean(), 6),
                percent_kept=round(100 * (shares[:, 1:] ** sizes[:, None]).sum(axis=1).mean(), 6),
                pooled_alpha=defined(1 - divide(1 - sizes @ agreement / sizes.sum(), 1 - pooled @ pooled)),
            )

        habits = model.Baseline(
            name="keep these annotators' habits",
            percent_agreement=round(100 * blind.agreement.mean(), 6),
            percent_kept=round(100 * blind.kept.mean(), 6),
            pooled_alpha=defined(blind.pooled_alpha),
        )
        first = replace(self.ratings, value=self.choices.orders[self.choices.order, 0], stratum=None)
        firsts = _counts(first)[paired]
        pressing = model.Baseline(
            name="always press 1",
            percent_agreement=round(100 * ((firsts * (firsts - 1)).sum(axis=1) / sizes / (sizes - 1)).mean(), 6),
            percent_kept=round(100 * (firsts.max(axis=1) == sizes).mean(), 6),
            pooled_alpha=defined(Alpha(first).value),
        )
        return [*(baseline(name, weights) for name, weights in guesses.items()), habits, pressing]

    def _near_duplicates(self, same_picture: SamePicture) -> model.NearDuplicates:
        merged = np.zeros(len(self.sizes), int)
        different, everyone = _different(self.counts), self.outcomes.judgements.ratings
        if everyone is self.ratings:
            different &= self.outcomes.complete
        chosen = (self.counts > 0) & different[:, None]
        items = np.flatnonzero(different)
        lowest, highest = chosen[items].argmax(axis=1), chosen.shape[1] - 1 - chosen[items, ::-1].argmax(axis=1)
        for item, low, high in zip(items.tolist(), lowest.tolist(), highest.tolist(), strict=True):
            candidates = self.choices.candidates[item]
            if same_picture(candidates[low - 1], candidates[high - 1]):  # which few are
                pictures = compress(candidates, chosen[item, 1:])
                merged[item] = low if all(starmap(same_picture, combinations(pictures, 2))) else 0
        value = np.where(merged[self.ratings.item] > 0, merged[self.ratings.item], self.ratings.value)
        alpha = Alpha(replace(self.ratings, value=value))
        return model.NearDuplicates(items=int(np.count_nonzero(merged)), alpha_if_merged=defined(alpha.value))

    @cached_property
    def _words(self) -> Floats:
        text, ratings = self.outcomes.judgements.text, self.outcomes.judgements.ratings
        words = np.zeros(len(ratings.items))
        words[ratings.item] = np.array([len(sentence.split()) for sentence in text.texts])[text.codes]
        return words

    def _outcome(self, items: Mask) -> model.ItemProfile:
        ratings, seconds, words = self.outcomes.judgements.ratings, self.outcomes.judgements.seconds, self._words
        inside = items[ratings.item]
        times = np.array([]) if seconds is None else seconds[inside & np.isfinite(seconds)]
        return model.ItemProfile(
            items=int(items.sum()),
            mean_candidates=_mean(np.asarray(ratings.stratum)[items]),
            mean_rank=_mean(ratings.value[inside & (ratings.value > 0)]),
            mean_words=_mean(words[items & (words > 0)]),
            median_seconds=defined(np.median(times)) if len(times) else None,
        )


def _places(place: Ints, offered: Ints) -> list[model.PlaceChosen]:
    return [
        model.PlaceChosen(
            place=number,
            chosen=int((place == number).sum()),
            percent=round(100 * (place == number).mean(), 6),
            percent_expected=round(100 * ((offered >= number) / offered).mean(), 6),
        )
        for number in range(1, offered.max(initial=0) + 1)
    ]
