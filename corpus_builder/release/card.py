"""The dataset card: `README.md`, with the YAML that `datasets` and the Hugging Face Hub read."""

import json
import re
from collections import Counter
from importlib.resources import files
from typing import Any

import jinja2
import yaml

from corpus_builder.release.columns import card_feature
from corpus_builder.release.manifest import Config, Manifest
from corpus_builder.release.shards import config_folder
from corpus_builder.settings.release import Datasheet

CARD_FILE = "README.md"
HUB_SPLITS = {"train": "train", "dev": "validation", "test": "test"}

_MARKUP = re.compile(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])")
_REASONS = {
    "disputed": "the annotators disagreed, and nobody adjudicated",
    "no_sample": "the agreed answer gives no sample, as when no picture matches",
    "incomplete": "judgements are still owed",
    "flagged": "an answer broke the task's rules",
    "withdrawn": "the picture was flagged or withdrawn",
    "takedown": "it is on the takedown list",
    "licence": "the picture's licence is not on the allowed list",
    "bridges_splits": "it would tie together two splits of an earlier release",
}
_ORIGINS = {"simulated": "simulated", "model": "made by a model"}


def _plain(value: Any) -> str:
    """A number, or one line of text that Markdown will not interpret."""
    return f"{value:,}" if isinstance(value, int) else _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def origin_notice(manifest: Manifest) -> str:
    """A sentence that declares judgements which no person made; empty if there are none."""
    origins = sum((Counter(task.origins) for task in manifest.tasks.values()), Counter[str]())
    others = [f"{count:,} are {_ORIGINS.get(name, name)}" for name, count in sorted(origins.items()) if name != "human"]
    return f"Of the {origins.total():,} judgements, {' and '.join(others)}: no person made those." if others else ""


def render_card(manifest: Manifest, paths: list[str]) -> str:
    """The card of a release that has these files."""
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["plain"] = _plain
    template = environment.from_string((files(__package__) / "card.md.jinja").read_text(encoding="utf-8"))
    configs = manifest.configs.values()
    body = template.render(
        m=manifest,
        notice=origin_notice(manifest),
        questions={name: field.description for name, field in Datasheet.model_fields.items()},
        reasons={code: text for code, text in _REASONS.items() if any(code in c.withheld for c in configs)},
        paths=paths,
        folders={path.partition("/")[0] for path in paths},
        folder=config_folder(manifest.default_config),
        settings=json.dumps(manifest.settings, ensure_ascii=False, indent=2),
    )
    return f"---\n{yaml.safe_dump(_front_matter(manifest), sort_keys=False, allow_unicode=True)}---\n\n{body.strip()}\n"


def _front_matter(manifest: Manifest) -> dict[str, Any]:
    # `datasets` fails on a split or a config without rows, so those are not declared.
    configs = {name: config for name, config in manifest.configs.items() if any(config.sizes().values())}
    origins = {origin for task in manifest.tasks.values() for origin in task.origins}
    return {
        "pretty_name": manifest.name,
        "language": [manifest.language],
        "license": manifest.licence,
        **({"annotations_creators": ["machine-generated"]} if origins - {"human"} else {}),
        "tags": ["corpus-builder", *(["synthetic"] if "simulated" in origins else [])],
        "configs": [
            {
                "config_name": name,
                **({"default": True} if name == manifest.default_config else {}),
                "data_files": [
                    {"split": HUB_SPLITS[split], "path": f"{config_folder(name)}/{split}-*.parquet"}
                    for split, rows in config.sizes().items()
                    if rows
                ],
            }
            for name, config in configs.items()
        ],
        "dataset_info": [_info(name, config, manifest.standoff) for name, config in configs.items()],
    }


def _info(name: str, config: Config, standoff: bool) -> dict[str, Any]:
    sizes = config.sizes()
    return {
        "config_name": name,
        "features": [card_feature(column) for column in config.present(standoff)],
        "splits": [
            {"name": HUB_SPLITS[split], "num_bytes": sum(s.bytes for s in shards), "num_examples": sizes[split]}
            for split, shards in config.splits.items()
            if sizes[split]
        ],
    }
