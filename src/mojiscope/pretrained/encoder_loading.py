"""Loading a Hugging Face encoder or classifier from a directory, and refusing an incomplete one."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import safetensors
lazy import torch
lazy import transformers

from mojiscope.errors import UserError
lazy from mojiscope.ops.random_state import fork_global_generator

_LOCAL_OPTIONS: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
_LOGGING_LOCK = threading.Lock()


def load_encoder(directory: Path) -> tuple[Any, Any]:
    """Return the tokenizer and the network in `directory`; of an encoder-decoder, the encoder."""
    subject = f"The encoder in {directory}"
    tokenizer, model, loading_info = _load_files(directory, transformers.AutoModel, subject)
    # A T5 that was saved without its decoder has is_encoder_decoder=False, but loads with one.
    network = model.get_encoder() if hasattr(model, "decoder") else model
    used_parameters = set(network.parameters())
    # The pooler does not affect the hidden states, and masked language models have none.
    used_names = [
        name
        for name, parameter in model.named_parameters()
        if parameter in used_parameters and "pooler" not in name
    ]
    _check_weights(used_names, loading_info, subject)
    return tokenizer, network.eval()


def load_classifier(directory: Path, head_class: str) -> tuple[Any, Any]:
    """Return the tokenizer and the model in `directory`, whose class ends with `head_class`."""
    subject = f"The model in {directory}"
    auto_class = getattr(transformers, f"AutoModel{head_class}")
    tokenizer, model, loading_info = _load_files(directory, auto_class, subject)
    _check_weights([name for name, _ in model.named_parameters()], loading_info, subject)
    return tokenizer, model.eval()


def _load_files(directory: Path, auto_class: Any, subject: str) -> tuple[Any, Any, dict[str, Any]]:
    """Return the tokenizer, the model and its loading information. `subject` starts an error."""
    try:
        # Initializing an absent pooler or decoder must not advance the caller's generator.
        with _silence_transformers(), fork_global_generator():
            tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **_LOCAL_OPTIONS)
            model, loading_info = auto_class.from_pretrained(
                directory,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # `_check_weights` refuses them, by name
                **_LOCAL_OPTIONS,
            )
    except (OSError, ValueError, ImportError, safetensors.SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{subject} cannot be loaded: {cause}") from None
    _check_tokenizer(tokenizer, subject)
    return tokenizer, model, loading_info


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Disable the warnings and progress bars of transformers within the block."""

    def create_disabled_bar(factory: Any, arguments: Any, options: dict[str, Any]) -> Any:
        return factory(*arguments, **(options | {"disable": True}))

    logger = transformers.logging.get_logger()
    with _LOGGING_LOCK:
        previous_level = logger.level
        previous_hook = transformers.logging.set_tqdm_hook(create_disabled_bar)
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            logger.setLevel(previous_level)
            transformers.logging.set_tqdm_hook(previous_hook)


def _check_tokenizer(tokenizer: Any, subject: str) -> None:
    """Refuse the placeholder `tokenizer` that transformers builds for a directory without one."""
    # T5's placeholder also has the word boundary symbol.
    tokens = set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens) - {"▁"}
    if not tokens:
        raise UserError(
            f"{subject} has no tokenizer files, so every word would have the "
            "same id. Add its tokenizer.json, for example with the tokenizer's save_pretrained."
        )


def _check_weights(used_names: list[str], loading_info: dict[str, Any], subject: str) -> None:
    """Refuse a model if any of the parameters `used_names` was initialized randomly."""
    random_names = set(loading_info["missing_keys"])
    random_names.update(name for name, *_ in loading_info["mismatched_keys"])
    missing_names = [name for name in used_names if name in random_names]
    if not missing_names:
        return
    advice = "Its .safetensors files must have the names and shapes that its config.json implies."
    if unexpected_names := loading_info["unexpected_keys"]:
        advice = f"It has other names, such as {min(unexpected_names)}. Remove any prefix."
    raise UserError(
        f"{subject} lacks {len(missing_names)} of its weights, such as "
        f"{missing_names[0]}, which would be initialized at random. {advice}"
    )
