"""Installing tasks and kinds of question for the length of a test, as a package's entry points."""

import shutil

from annotation.agreement.reading import declared
from annotation.kinds.base import Kind, kind_named
from annotation.protocols.registry import protocol_class


class Plugins:
    def __init__(self, folder):
        self._package = folder / "plugins-1.0.dist-info"

    def install(self, *classes):
        """Each class goes by its own `name`."""
        groups = {"corpus_builder.protocols": "", "corpus_builder.kinds": ""}
        for each in classes:
            group = "corpus_builder.kinds" if issubclass(each, Kind) else "corpus_builder.protocols"
            groups[group] += f"{each.name} = {each.__module__}:{each.__qualname__}\n"
        self._package.mkdir(exist_ok=True)
        (self._package / "METADATA").write_text("Name: plugins\nVersion: 1.0\n", encoding="utf-8")
        entries = "".join(f"[{group}]\n{lines}" for group, lines in groups.items())
        (self._package / "entry_points.txt").write_text(entries, encoding="utf-8")

    def remove(self):
        shutil.rmtree(self._package, ignore_errors=True)
        protocol_class.cache_clear()
        kind_named.cache_clear()
        for remembered in (declared._installed, declared.declared_questions, declared._protocol):
            remembered.cache_clear()
