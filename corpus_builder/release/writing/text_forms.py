"""The papers' own file formats, and those of the questions' kinds, for tools that read no Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotation.files.writers import write_table
from annotation.kinds.base import GROUP, KINDS, Kind, kind_named
from annotation.plugins import plugin_names
from corpus_builder.release.manifest import SPLITS, Column, Config, Manifest
from corpus_builder.release.reading.loading import Split, open_split
from corpus_builder.release.reading.mmss_folder import LAYOUT_FOLDER, MMSS, write_layout
from corpus_builder.release.writing.layouts import file_name

TEXT_FOLDER = "text"
_CDS_COLUMNS = ("pair_ID", "sentence_A", "sentence_B", "relatedness_score", "entailment_judgment")


def write_text_forms(root: Path, manifest: Manifest, *, mmss_layout: bool = False) -> None:
    """Make them from the written shards, so that a rehydrated copy gets them too."""
    folder = root / TEXT_FOLDER
    for split in SPLITS:
        if mmss_layout:
            samples = open_split(root, manifest, split, MMSS).select("sentence", "headline", "image")
            write_layout(root / LAYOUT_FOLDER, split, samples.rows())
        filled = [name for name, config in manifest.configs.items() if config.sizes().get(split)]
        opened = {name: open_split(root, manifest, split, name) for name in filled}
        for name, table in opened.items():
            _write_kinds_files(folder, f"{name}-{split}", manifest.configs[name], table)
            if _has_trees(name, manifest.configs[name]) and {"tree", "image_id"} <= set(table.columns):
                _write_trees(folder, f"{name}-{split}", table)
        if "pairs" in opened and "sentence_a" in opened["pairs"].columns:
            write_table(folder / f"pairs-{split}.tsv", dict.fromkeys(_CDS_COLUMNS, str), _cds_rows(opened["pairs"]))
        described = "descriptions" in opened and "description" in opened["descriptions"].columns
        if described and "images" in opened and not manifest.standoff:
            given = {row["id"]: row["captions"] for row in opened["images"].select("id", "captions").rows()}
            if any(given.values()):
                rows = _parallel_rows(opened["descriptions"], given, manifest.language)
                write_table(folder / f"parallel-{split}.tsv", dict.fromkeys(("image_id", "label", "text"), str), rows)


def _kinds(config: Config) -> Iterator[tuple[Column, Kind]]:
    """The columns that name a kind of question. A reader who lacks a kind's package gets no file of it."""
    for one in config.columns:
        if one.kind and one.kind in plugin_names(GROUP, KINDS):
            yield one, kind_named(one.kind)


def _has_trees(name: str, config: Config) -> bool:
    """Older manifests tell that only by the table's name."""
    return name == "trees" or any(kind.holds_trees for _, kind in _kinds(config))


def _write_kinds_files(folder: Path, stem: str, config: Config, table: Split) -> None:
    plain = [name for name in table.columns if name not in config.pictures]
    for one, kind in _kinds(config):
        if one.name in plain and kind.file_suffix:
            folder.mkdir(exist_ok=True)
            path = folder / f"{stem}-{file_name(one.name)}{kind.file_suffix}"
            kind.write_file(path, one.name, one.about, table.select(*plain).rows(), one.choices)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cds_rows(pairs: Split) -> Iterator[list[Any]]:
    for row in pairs.rows():
        score = None if row["relatedness"] is None else round(row["relatedness"], 2)
        sentences = _one_line(row["sentence_a"]), _one_line(row["sentence_b"])
        yield [row["id"], *sentences, score, (row["entailment_ab"] or "").upper()]


def _parallel_rows(descriptions: Split, captions: dict[str, list[str] | None], language: str) -> Iterator[list[str]]:
    """A picture's descriptions and then its English captions, labelled as in the AIDe paper: A-PL, 0-EN."""
    described: dict[str, list[list[str]]] = {}
    for row in descriptions.rows():
        line = [row["image_id"], f"{row['author']}-{language.upper()}", _one_line(row["description"])]
        described.setdefault(row["image_id"], []).append(line)
    for image, lines in described.items():
        if given := captions.get(image):
            yield from lines
            yield from ([image, f"{number}-EN", _one_line(caption)] for number, caption in enumerate(given))


def _write_trees(folder: Path, stem: str, table: Split) -> None:
    from annotation.trees import Tree, parse_tree, write_trees
    from corpus_builder.linguistics.conversion import is_pdb, to_ud

    def trees() -> Iterator[Tree]:
        for row in table.rows():
            sent_id = "_".join(f"{row['image_id']} {row['author']}".split())
            yield parse_tree(row["tree"]).with_meta(sent_id=sent_id, image_id=row["image_id"])

    write_trees(folder / f"{stem}.conll", trees(), format="conllx")
    write_trees(folder / f"{stem}.conllu", (to_ud(tree) if is_pdb(tree) else tree for tree in trees()))
