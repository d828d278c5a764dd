"""Croissant 1.1 metadata."""

from typing import Any

from corpus_builder.release.card import origin_notice
from corpus_builder.release.columns import Column
from corpus_builder.release.manifest import Config, Manifest
from corpus_builder.release.shards import config_folder

CROISSANT_FILE = "croissant.json"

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
    configs = {name: config for name, config in manifest.configs.items() if any(config.sizes().values())}
    answers = manifest.datasheet
    document = {
        "@context": {"@language": "en", **_CONTEXT},
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": manifest.name,
        "description": f"{manifest.description} {origin_notice(manifest)}".strip(),
        "version": manifest.version,
        "license": manifest.licence,
        "url": manifest.url,
        "creator": manifest.creator and {"@type": "sc:Organization", "name": manifest.creator},
        "datePublished": manifest.date,
        "citeAs": manifest.citation,
        "inLanguage": manifest.language,
        "rai:dataCollection": answers.get("sources"),
        "rai:dataAnnotationProtocol": f"Tasks: {', '.join(manifest.tasks)}. The guidelines are in guidelines/.",
        "rai:dataAnnotationAnalysis": "Inter-annotator agreement is in agreement.json, and raw votes in data/votes/.",
        "rai:machineAnnotationTools": origin_notice(manifest),
        "rai:annotatorDemographics": answers.get("annotators"),
        "rai:personalSensitiveInformation": answers.get("sensitive_content"),
        "rai:dataUseCases": answers.get("uses"),
        "rai:dataReleaseMaintenancePlan": answers.get("maintenance"),
        "distribution": [node for name, config in configs.items() for node in _files(name, config, sums)],
        "recordSet": [
            _record_set(name, split, config, manifest.standoff)
            for name, config in configs.items()
            for split, rows in config.sizes().items()
            if rows
        ],
    }
    return {name: value for name, value in document.items() if value}


def _files(name: str, config: Config, sums: dict[str, str]) -> list[dict[str, Any]]:
    """A file set for each split, from which records are read, and an object with the checksum of each shard."""
    nodes: list[dict[str, Any]] = []
    for split, shards in config.splits.items():
        if config.sizes()[split]:
            includes = f"{config_folder(name)}/{split}-*.parquet"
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
    return {
        **_node("Field", f"{record_set}/{column.name}"),
        "description": column.description,
        "dataType": _TYPES.get(column.type, "sc:Text"),
        **({"isArray": True, "arrayShape": "-1"} if column.type == "strings" else {}),
        "source": {**source, "transform": {"jsonPath": "bytes"}} if column.type == "image" else source,
    }
