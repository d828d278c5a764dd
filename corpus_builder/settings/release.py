"""The [release] table of `corpus.toml`."""

import datetime
from typing import Literal

from pydantic import Field

from corpus_builder.settings.base import Section


class Datasheet(Section):
    """What only the authors can tell. The card shows an empty answer as open."""

    motivation: str = Field("", description="Why was the corpus made, by whom, and who paid for it?")
    sources: str = Field("", description="Where does the text come from, and on what terms?")
    language_variety: str = Field("", description="Which variety, genre and period of the language is it?")
    annotators: str = Field("", description="How were annotators recruited, trained and paid, and who are they?")
    sensitive_content: str = Field("", description="Does it hold personal, offensive or confidential material?")
    uses: str = Field("", description="What is it meant for, and what should it not be used for?")
    maintenance: str = Field("", description="Who maintains it, and where can an owner ask for a takedown?")


class ReleaseSettings(Section):
    """Splits, licences and the dataset card."""

    dev: int | None = Field(
        None, ge=0, lt=2**63, description="Samples in dev. Unset: the paper's 2,000, or a tenth of a smaller corpus."
    )
    test: int | None = Field(None, ge=0, lt=2**63, description="Samples in test. Unset: as for dev.")
    seed: int | None = Field(None, ge=0, lt=2**63, description="Seeds the split. Unset: the workspace's seed.")
    split_method: Literal["grouped", "random", "test"] | None = Field(
        None, description="grouped (if unset): no leakage. random: as in the MMSS paper. test: an evaluation set."
    )
    allowed_licences: list[str] = Field(
        [], description='Release only pictures under these licences, such as ["CC0", "CC BY"]. Empty: any licence.'
    )
    takedown: list[str] = Field([], description="Never release these: image SHA-256s, URLs, hosts, or sample ids.")
    standoff_columns: list[str] = Field(
        ["id", "pair_id", "url", "date"], description="The source's extra columns that a stand-off release may hold."
    )
    name: str = Field("corpus", min_length=1, description="The corpus's name, for the card.")
    description: str = Field("", description="What the corpus is, in a few sentences.")
    version: str = Field("1.0.0", description="The version of the corpus.")
    date: datetime.date | None = Field(None, description="Day of publication. Unset: that of the latest judgement.")
    licence: str = Field("unknown", description="The licence of what is yours to give, such as cc-by-4.0.")
    creator: str = Field("", description="Who made the corpus.")
    url: str = Field("", description="Where the corpus will be published.")
    citation: str = Field("", description="How to cite it, as text or BibTeX.")
    datasheet: Datasheet = Datasheet()
