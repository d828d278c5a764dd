"""The manifest in the forms that others read: the card, with the Hugging Face Hub's YAML, and Croissant 1.1."""

import json
import re
from functools import cache, partial
from importlib.resources import files
from typing import Any

import jinja2
import yaml

from annotation.protocols.posing import fenced
from annotation.wording import count
from corpus_builder.release.column_types import ValueType, card_type, type_in_words
from corpus_builder.release.manifest import CELLS_ID, REASONS, Column, Config, Manifest
from corpus_builder.release.writing.licences import hub_licence, licence_url
from corpus_builder.settings.release import Datasheet

CARD_FILE = "README.md"
HUB_SPLITS = {"train": "train", "dev": "validation", "test": "test"}

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def _plain(value: Any) -> str:
    """A number, or one line of text that Markdown will not interpret."""
    return f"{value:,}" if isinstance(value, int) else _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["plain"] = _plain
    environment.filters["fenced"] = fenced
    environment.filters["type"] = type_in_words
    environment.filters["json"] = partial(json.dumps, ensure_ascii=False)
    return environment.from_string((files(__package__) / "card.md.jinja").read_text(encoding="utf-8"))


def render_card(manifest: Manifest, paths: list[str]) -> str:
    """The card of a release that has these files."""
    configs = manifest.configs.values()
    body = _template().render(
        m=manifest,
        notice=manifest.origin_notice,
        questions={name: field.description for name, field in Datasheet.model_fields.items()},
        reasons={code: text for code, text in REASONS.items() if any(code in c.withheld for c in configs)},
        paths=paths,
        rehydrate=_rehydrate_command(manifest),
        folders={path.partition("/")[0] for path in paths},
        folder=manifest.configs[manifest.default_config].folder,
    )
    return f"---\n{yaml.safe_dump(_front_matter(manifest), sort_keys=False, allow_unicode=True)}---\n\n{body.strip()}\n"


def _rehydrate_command(manifest: Manifest) -> str:
    """With the options that this release needs, and no others."""
    lacking = [one for config in manifest.configs.values() for one in config.columns if one.restricted]
    own_items = any(one.name == CELLS_ID for config in manifest.configs.values() for one in config.columns)
    texts = {one.name for one in lacking if not one.source_column}
    words = ["corpus-builder rehydrate THIS_FOLDER"]
    if manifest.standoff:
        if own_items:
            words.append("--source YOUR_TABLE")
        if "sentence" in texts:
            words.append("--source YOUR_TEXT")
        if "sentence_a" in texts:
            words.append("--pairs YOUR_PAIRS")
    if manifest.pictures_without_url:
        words.append("--images YOUR_PICTURES")
    return " ".join([*words, "--output corpus"])


def _filled(manifest: Manifest) -> dict[str, Config]:
    """`datasets` fails on a split or a config without rows, so those are not declared."""
    return {name: config for name, config in manifest.configs.items() if any(config.sizes().values())}


def _front_matter(manifest: Manifest) -> dict[str, Any]:
    configs = _filled(manifest)
    origins = {origin for task in manifest.tasks.values() for origin in task.origins}
    return {
        "pretty_name": manifest.name,
        "language": [manifest.language],
        **hub_licence(manifest.licence),
        **({"annotations_creators": ["machine-generated"]} if origins - {"human"} else {}),
        "tags": ["corpus-builder", *(["synthetic"] if "simulated" in origins else [])],
        "configs": [
            {
                "config_name": name,
                **({"default": True} if name == manifest.default_config else {}),
                "data_files": [
                    {"split": HUB_SPLITS[split], "path": f"{config.folder}/{split}-*.parquet"}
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
        "features": [{"name": column.name, **card_type(column.type)} for column in config.present(standoff)],
        "splits": [
            {"name": HUB_SPLITS[split], "num_bytes": sum(s.bytes for s in shards), "num_examples": sizes[split]}
            for split, shards in config.splits.items()
            if sizes[split]
        ],
    }


CROISSANT_FILE = "croissant.json"

_HUB_DATASET = re.compile(r"https://(?:www\.)?(?:huggingface|hf)\.co/datasets/([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/?#].*)?")
_PARQUET = "application/x-parquet"
_TYPES = {"int64": "sc:Integer", "float64": "sc:Float", "bool": "sc:Boolean", "image": "sc:ImageObject"}
_TERMS = (
    "arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty fileSet format "
    "includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace "
    "samplingRate separator source subField transform"
)
_CONTEXT = {
    "@vocab": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "dct": "http://purl.org/dc/terms/",
    "prov": "http://www.w3.org/ns/prov#",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "sc": "https://schema.org/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


def croissant(manifest: Manifest, sums: dict[str, str]) -> dict[str, Any]:
    """The JSON-LD document. `sums` has each shard's SHA-256. What the authors have left open is left out."""
    configs, answers = _filled(manifest), manifest.datasheet
    document = {
        "@context": {"@language": "en", **_CONTEXT},
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": manifest.name,
        "description": f"{manifest.description} {manifest.origin_notice}".strip(),
        "version": manifest.version,
        "license": licence_url(manifest.licence),
        "url": manifest.url,
        "creator": manifest.creator and {"@type": "sc:Organization", "name": manifest.creator},
        "datePublished": manifest.date,
        "citeAs": manifest.citation,
        "inLanguage": manifest.language,
        "rai:dataCollection": answers.get("sources"),
        "rai:dataAnnotationProtocol": f"Tasks: {', '.join(manifest.tasks)}. The guidelines are in guidelines/.",
        "rai:dataAnnotationAnalysis": "Inter-annotator agreement is in agreement.json, and raw votes in data/votes/.",
        "rai:machineAnnotationTools": manifest.origin_notice,
        "rai:annotatorDemographics": answers.get("annotators"),
        "rai:personalSensitiveInformation": answers.get("sensitive_content"),
        "rai:dataUseCases": answers.get("uses"),
        "rai:dataLimitations": answers.get("limitations"),
        "rai:dataBiases": answers.get("biases"),
        "rai:dataSocialImpact": answers.get("social_impact"),
        "rai:hasSyntheticData": manifest.synthetic or bool(manifest.origin_notice),
        "prov:wasDerivedFrom": [{"@type": "prov:Entity", "description": answers["sources"]}]
        if "sources" in answers
        else None,
        "prov:wasGeneratedBy": _activities(manifest),
        "rai:dataReleaseMaintenancePlan": answers.get("maintenance"),
        "distribution": _distribution(manifest, sums),
        "recordSet": [
            _record_set(name, split, config, manifest.standoff)
            for name, config in configs.items()
            for split, rows in config.sizes().items()
            if rows
        ],
    }
    return {name: value for name, value in document.items() if value or value is False}


def _activities(manifest: Manifest) -> list[dict[str, str]]:
    steps = {
        f"Annotation: {name}": " ".join(
            [f"{count(task.annotators, 'annotator')} gave {count(task.votes, 'judgement')}.", *task.disclosures]
        )
        for name, task in manifest.tasks.items()
    }
    stages = "; ".join(f"{stage} = {count:,}" for stage, count in manifest.funnel.items())
    steps["Selection and splitting"] = f"Made with {manifest.generator}. {stages}."
    return [{"@type": "prov:Activity", "name": name, "description": text} for name, text in steps.items()]


def _distribution(manifest: Manifest, sums: dict[str, str]) -> list[dict[str, Any]]:
    """The files lie beside this document. If `url` is a dataset on the Hub they lie there, so that it works alone."""
    nodes = [node for name, config in _filled(manifest).items() for node in _files(name, config, sums)]
    if not (hub := _HUB_DATASET.fullmatch(manifest.url or "")):
        return nodes
    url = f"https://huggingface.co/datasets/{hub[1]}"
    for node in nodes:
        if "contentUrl" in node:
            node["contentUrl"] = f"{url}/resolve/main/{node['contentUrl']}"
        else:
            node["containedIn"] = {"@id": "repository"}
    # Croissant wants a checksum of every file object, and takes a branch for that of a repository.
    repository = {
        **_node("FileObject", "repository"),
        "contentUrl": url,
        "encodingFormat": "git+https",
        "sha256": "main",
    }
    return [repository, *nodes]


def _files(name: str, config: Config, sums: dict[str, str]) -> list[dict[str, Any]]:
    """A file set for each split, from which records are read, and an object with the checksum of each shard."""
    nodes: list[dict[str, Any]] = []
    for split, shards in config.splits.items():
        if config.sizes()[split]:
            includes = f"{config.folder}/{split}-*.parquet"
            nodes.append(
                {**_node("FileSet", f"{name}-{split}-files"), "encodingFormat": _PARQUET, "includes": includes}
            )
        nodes += [
            {
                **_node("FileObject", shard.path),
                "contentUrl": shard.path,
                "contentSize": f"{shard.bytes} B",
                "encodingFormat": _PARQUET,
                "sha256": sums[shard.path],
            }
            for shard in shards
        ]
    return nodes


def _node(kind: str, id: str) -> dict[str, Any]:
    return {"@type": f"cr:{kind}", "@id": id, "name": id}


def _record_set(name: str, split: str, config: Config, standoff: bool) -> dict[str, Any]:
    fields = [_field(f"{name}-{split}", column) for column in config.present(standoff)]
    return {**_node("RecordSet", f"{name}-{split}"), "description": config.description, "field": fields}


def _field(record_set: str, column: Column) -> dict[str, Any]:
    source = {"fileSet": {"@id": f"{record_set}-files"}, "extract": {"column": column.name}}
    return {**_typed_field(f"{record_set}/{column.name}", column.type, source), "description": column.description}


def _typed_field(id: str, kind: ValueType, source: dict[str, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
    """`path` leads from the column to this member of a record."""
    if kind == "strings" or isinstance(kind, list):
        member = _typed_field(id, kind[0] if isinstance(kind, list) else "string", source, path)
        return {**member, "isArray": True, "arrayShape": f"-1,{member['arrayShape']}" if "isArray" in member else "-1"}
    if isinstance(kind, dict):
        members = [_typed_field(f"{id}/{name}", one, source, (*path, name)) for name, one in kind.items()]
        return {**_node("Field", id), "subField": members}
    if inner := ".".join((*path, "bytes") if kind == "image" else path):
        source = {**source, "transform": {"jsonPath": inner}}
    return {**_node("Field", id), "dataType": _TYPES.get(kind, "sc:Text"), "source": source}
