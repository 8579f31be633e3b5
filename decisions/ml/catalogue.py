"""The pinned files, and their paths in a models folder. This needs no model runtime."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# Stored beside each vector and each conflict. Change one when its files or preparation change.
EMBEDDER_VERSION = "mpnet-base-v2.1"
INFERENCE_VERSION = "deberta-v3-large-nli.1"
CHECKSUMS = "SHA256SUMS"
PREPARED_FILES = tuple(
    f"{model}.{part}" for model in ("embedder", "inference") for part in ("json", "onnx", "weights")
)
_RUNTIME = ("onnxruntime", "onnx", "tokenizers", "safetensors", "huggingface_hub", "filelock")
_found: set[str] = set()


class PinnedFile(NamedTuple):
    repository: str
    revision: str
    name: str
    size: int
    sha256: str

    def path_in(self, folder: Path) -> Path:
        return folder / "downloads" / self.repository.replace("/", "--") / self.name


_EMBEDDER = ("sentence-transformers/all-mpnet-base-v2", "e8c3b32edf5434bc2275fc9bab85f82640a19130")
_INFERENCE = (
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
)
EMBEDDER_CONFIG = PinnedFile(
    *_EMBEDDER,
    "config.json",
    571,
    "d46a3e04ded82bba22528424480697d394eeda6a27484e08c5bb2bdf5906cfa0",
)
EMBEDDER_TOKENIZER = PinnedFile(
    *_EMBEDDER,
    "tokenizer.json",
    466_021,
    "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842",
)
EMBEDDER_WEIGHTS = PinnedFile(
    *_EMBEDDER,
    "model.safetensors",
    437_971_872,
    "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
)
INFERENCE_CONFIG = PinnedFile(
    *_INFERENCE,
    "config.json",
    1_056,
    "7f9d420b616691c5b575bab8839719aefbddc656d8e1316519414b097ce43e3d",
)
INFERENCE_TOKENIZER = PinnedFile(
    *_INFERENCE,
    "tokenizer.json",
    8_648_889,
    "7aa118770f066a74530d161c7d0b994d0629cc0ff3a0df213f184192773f960a",
)
INFERENCE_WEIGHTS = PinnedFile(
    *_INFERENCE,
    "model.safetensors",
    870_182_606,
    "c03cd208bf920b4fbbb182a0535859a566e8acc3477d2b536bf87b769978524b",
)
FILES = (
    EMBEDDER_CONFIG,
    EMBEDDER_TOKENIZER,
    EMBEDDER_WEIGHTS,
    INFERENCE_CONFIG,
    INFERENCE_TOKENIZER,
    INFERENCE_WEIGHTS,
)
DOWNLOAD_BYTES = sum(file.size for file in FILES)


def prepared_in(folder: Path) -> Path:
    """Created last, by one rename, so an interrupted install does not have it."""
    return folder / f"{EMBEDDER_VERSION}+{INFERENCE_VERSION}"


def has_runtime() -> bool:
    """The disk is searched only until a package is found: that is slow, and pages ask often."""
    for name in _RUNTIME:
        if (name in sys.modules or name not in _found) and not find_spec(name):
            return False
        _found.add(name)
    return True


def is_installed(folder: Path) -> bool:
    """Whether an install was finished. `install.verify` tells whether its files are intact."""
    try:
        prepared_in(folder).stat()
    except PermissionError:
        pass  # installed by another user, and `verify` says so
    except OSError:
        return False
    return has_runtime()
