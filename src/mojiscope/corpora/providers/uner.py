"""Universal NER corpora by name: `uner:da_ddt`."""

from pathlib import Path
from typing import NamedTuple, Self

from mojiscope.corpora.providers.named_corpus import FileListCorpus
from mojiscope.corpora.split_names import SPLITS
from mojiscope.errors import get_choice


class _Revision(NamedTuple):
    repository: str
    commit: str


_REVISIONS = {
    "uner:da_ddt": _Revision("UNER_Danish-DDT", "983c4cdc09f8"),
    "uner:hr_set": _Revision("UNER_Croatian-SET", "20dcb2ef6b6b"),
    "uner:pt_bosque": _Revision("UNER_Portuguese-Bosque", "f2c2ad67aed9"),
    "uner:sv_talbanken": _Revision("UNER_Swedish-Talbanken", "dbb692085267"),
    "uner:zh_gsdsimp": _Revision("UNER_Chinese-GSDSIMP", "1f0307599dec"),
}


class UnerCorpus(FileListCorpus):
    """The three splits of one repository of Universal NER, at a pinned commit."""

    scheme = "uner"
    base_url = "https://raw.githubusercontent.com/UniversalNER"

    @classmethod
    def from_name(cls, name: str) -> Self:
        get_choice("corpus", name, _REVISIONS)
        return cls(name)

    def get_cache_path(self) -> Path:
        return Path("uner", self.name.removeprefix("uner:"))

    def list_url_paths(self) -> list[str]:
        repository, commit = _REVISIONS[self.name]
        prefix = f"{repository}/{commit}/{self.get_cache_path().name}"
        return [f"{prefix}-ud-{split}.iob2" for split in SPLITS]

    def get_licence(self, directory: Path) -> str:
        return "CC BY-SA 4.0"
