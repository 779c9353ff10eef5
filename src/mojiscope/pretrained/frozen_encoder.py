"""A frozen Hugging Face encoder, pooled to words."""

import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import batched, chain

import numpy as np
import torch
from safetensors.numpy import load_file, save
from torch import Tensor

from mojiscope.io.cache import hash_file
from mojiscope.io.schema import hash_bytes, hash_json
from mojiscope.io.writing import lock_directory, write_bytes
from mojiscope.pretrained import encoder_files
from mojiscope.pretrained.encoder_loading import load_encoder
from mojiscope.pretrained.subword_tokenizer import SubwordTokenizer
from mojiscope.pretrained.windowed_network import DEFAULT_POSITION_COUNT, WindowedNetwork

type Words = tuple[str, ...]

_SENTENCES_PER_CHUNK = 2048
_FLOAT16_LIMIT = 6e4
_CACHE_VERSION = 2
"""Increment this when `encode_sentences` returns other values, to invalidate cached vectors."""
_ENCODER_LOCK = threading.Lock()
"""Makes threads that need one encoder load it once."""


class _FrozenEncoder:
    """The tokenizer and the network of the encoder `pinned_name`, on `device`."""

    def __init__(self, pinned_name: str, device: torch.device, commit: str | None) -> None:
        tokenizer, network = load_encoder(encoder_files.locate_encoder(pinned_name, commit))
        self.tokenizer = SubwordTokenizer(tokenizer)
        self.network = network.to(device)

    def get_max_length(self) -> int:
        """Return the maximum number of input ids, special tokens included."""
        # With relative positions, the limit is absent (T5) or -1 (XLNet).
        embedding_count = getattr(self.network.config, "max_position_embeddings", -1)
        if embedding_count > 0:
            return embedding_count - 2  # RoBERTa reserves two
        return DEFAULT_POSITION_COUNT

    def tokenize_words(self, words: Words) -> list[list[int]]:
        """Return the subword ids of each of `words`; at least one for each."""
        word_ids = self.tokenizer.tokenize([f" {word}" for word in words])
        return [subword_ids or [self.tokenizer.unknown_id] for subword_ids in word_ids]

    def compute_states(self, inputs: dict[str, Tensor]) -> Tensor:
        """Encode `inputs` (batch_size, length) to (batch_size, length, hidden_size).

        The states are the mean of the upper half of the layers, excluding the last.
        """
        input_ids = inputs["input_ids"]
        attention_mask = torch.ones_like(input_ids)
        outputs = self.network(input_ids, attention_mask=attention_mask, output_hidden_states=True)
        # CANINE's middle layers are downsampled.
        layers = [layer for layer in outputs.hidden_states if layer.shape[1] == input_ids.shape[1]]
        upper_layers = layers[len(layers) // 2 : -1] or layers[-1:]
        return torch.stack(upper_layers).mean(0)


_get_encoder = cache(_FrozenEncoder)


def encode_sentences(
    pinned_name: str, sentences: Sequence[Words], device: torch.device, commit: str | None = None
) -> list[np.ndarray]:
    """Return (word_count, hidden_size) for each of `sentences`, pooled over each word's subwords.

    A sentence longer than the encoder's window is read in windows that overlap by half.
    `commit` is the hub commit from which to download the encoder `pinned_name`, if it is absent.
    """
    with _ENCODER_LOCK:
        encoder = _get_encoder(pinned_name, device, commit)
    tokenized = [encoder.tokenize_words(words) for words in sentences]
    sentence_ids = [list(chain.from_iterable(word_ids)) for word_ids in tokenized]
    windowed_network = WindowedNetwork(
        encoder.network, encoder.tokenizer, encoder.get_max_length(), encoder.compute_states
    )
    sentence_states = windowed_network.compute_outputs(sentence_ids)
    return [
        _pool_subwords(states, word_ids)
        for states, word_ids in zip(sentence_states, tokenized, strict=True)
    ]


def _pool_subwords(states: np.ndarray, word_ids: Sequence[list[int]]) -> np.ndarray:
    """Average `states` (subword_count, hidden_size) over each word of `word_ids`."""
    subword_counts = np.array([len(ids) for ids in word_ids])
    word_starts = subword_counts.cumsum() - subword_counts
    vectors: np.ndarray = np.add.reduceat(states, word_starts) / subword_counts[:, None]
    # T5's states can exceed the range of float16.
    fits_float16 = np.abs(vectors).max() <= _FLOAT16_LIMIT
    return vectors.astype(np.float16 if fits_float16 else np.float32)


def encode_corpus(
    pinned_name: str, sentences: Sequence[Words], device: torch.device, commit: str | None = None
) -> dict[Words, np.ndarray]:
    """Call `encode_sentences`, and cache the result on disk for later seeds, probes and processes.

    A cached file is used only if its checksum matches, which covers all of the inputs.
    """
    unique_sentences = sorted(set(sentences))
    encoder_hash = encoder_files.get_encoder_hash(pinned_name)
    sentences_hash = hash_bytes(ascii(unique_sentences).encode())
    library_versions = [version("transformers"), version("tokenizers")]
    key = hash_json(_CACHE_VERSION, library_versions, device.type, encoder_hash, sentences_hash)
    directory = encoder_files.get_encoder_cache_directory(encoder_hash) / key
    vectors_path = directory / "vectors.safetensors"
    checksum_path = directory / "checksum"

    def compute_checksum() -> bytes:
        return hash_json(key, hash_file(vectors_path)).encode()

    with lock_directory(directory, wait=True):
        is_cached = vectors_path.is_file() and checksum_path.is_file()
        if not is_cached or checksum_path.read_bytes() != compute_checksum():
            vectors = _encode_concatenated(pinned_name, unique_sentences, device, commit)
            write_bytes(vectors_path, save({"vectors": vectors}))
            write_bytes(checksum_path, compute_checksum())
    sentence_ends = np.cumsum([len(words) for words in unique_sentences])
    sentence_vectors = np.split(load_file(vectors_path)["vectors"], sentence_ends[:-1])
    return dict(zip(unique_sentences, sentence_vectors, strict=True))


def _encode_concatenated(
    pinned_name: str, sentences: Sequence[Words], device: torch.device, commit: str | None
) -> np.ndarray:
    """Return (word_count, hidden_size) for all `sentences`, encoded in chunks to bound memory."""
    vectors: list[np.ndarray] = []
    for chunk in batched(sentences, _SENTENCES_PER_CHUNK, strict=False):
        vectors += encode_sentences(pinned_name, chunk, device, commit)
    return np.concatenate(vectors)
