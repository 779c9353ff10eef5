"""The topic classification corpora of SIB-200 by name: `sib200:jpn_Jpan`."""

import re
from pathlib import Path
from typing import Self

from mojiscope.corpora.providers.named_corpus import FileListCorpus
from mojiscope.corpora.split_names import SPLITS
from mojiscope.errors import UserError

_NAME = re.compile(r"sib200:[a-z]{3}_[A-Z][a-z]{3}")
_COMMIT = "593cea885199"


class Sib200Corpus(FileListCorpus):
    """The three splits of one language variety of SIB-200, at a pinned commit."""

    scheme = "sib200"
    base_url = "https://raw.githubusercontent.com/dadelani"

    @classmethod
    def from_name(cls, name: str) -> Self:
        if not _NAME.fullmatch(name):
            raise UserError(
                f"{name} does not name one corpus. Write a three-letter language code and a "
                "script code, as in sib200:jpn_Jpan."
            )
        return cls(name)

    def get_cache_path(self) -> Path:
        return Path("sib-200", self.name.removeprefix("sib200:"))

    def list_url_paths(self) -> list[str]:
        prefix = f"sib-200/{_COMMIT}/data/annotated/{self.get_cache_path().name}"
        return [f"{prefix}/{split}.tsv" for split in SPLITS]

    def get_licence(self, directory: Path) -> str:
        return "CC BY-SA 4.0"  # that of FLORES-200, the source of the sentences
