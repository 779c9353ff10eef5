"""Converting a translator into an OpenNMT-py checkpoint, so that both decode the same model."""

from argparse import Namespace
from pathlib import Path

import torch
from torch import Tensor

import mojiscope
from mojiscope.data import vocabulary
from mojiscope.decoding.beam_search import END_ID, UNKNOWN_ID
from mojiscope.models.seq2seq.codec import TARGET

SPACE_TOKEN = "▁"
_SPECIAL_TOKENS = ["<unk>", "<blank>", "<s>", "</s>"]
_EMBEDDING_KEY = "embeddings.make_embedding.emb_luts.0.weight"
_BANNED_BIAS = -1e4


def export_checkpoint(model: mojiscope.Model, checkpoint_path: Path) -> None:
    """Write `model` to `checkpoint_path`. It has 1 + 1 layers, tied embeddings and no features."""
    weights = model.network.state_dict()
    source_characters = list(model.predictor.vocabulary.characters)
    target_characters = model.predictor.vocabulary.labels[TARGET]
    source_ids = model.predictor.codec.source_field.codec.encode(source_characters, {})[0]
    source_rows = [vocabulary.UNKNOWN_ID] * len(_SPECIAL_TOKENS) + source_ids.tolist()
    # END_ID is both <s> and </s>. The network has no output for <blank> or <s>.
    target_rows = [UNKNOWN_ID, UNKNOWN_ID, END_ID, *range(END_ID, len(weights["target"]))]
    target_embeddings = weights["target"][target_rows]
    output_bias = weights["output_bias"][target_rows]
    output_bias[1:3] = _BANNED_BIAS

    checkpoint = {
        "model": {
            f"encoder.{_EMBEDDING_KEY}": weights["source.parts.0.weight"][source_rows],
            f"decoder.{_EMBEDDING_KEY}": target_embeddings,
            **_convert_encoder(weights),
            **_convert_decoder(weights),
        },
        "generator": {"weight": target_embeddings, "bias": output_bias},
        "vocab": {
            "data_task": "seq2seq",
            "src": _list_tokens(source_characters),
            "tgt": _list_tokens(target_characters),
        },
        "opt": Namespace(
            encoder_type="brnn",
            layers=1,
            hidden_size=model.settings.hidden_size,
            src_word_vec_size=model.settings.char_size,
            tgt_word_vec_size=model.settings.target_size,
            share_decoder_embeddings=True,
            dropout=[0],
            optim="adam",
            freeze_word_vecs_enc=False,
            freeze_word_vecs_dec=False,
        ),
    }
    torch.save(checkpoint, checkpoint_path)


def _list_tokens(characters: list[str]) -> list[str]:
    return _SPECIAL_TOKENS + [character.replace(" ", SPACE_TOKEN) for character in characters]


def _convert_lstm(
    key_format: str, input_weight: Tensor, hidden_weight: Tensor, bias: Tensor
) -> dict[str, Tensor]:
    """Return the parameters of a PyTorch LSTM, with their names inserted into `key_format`."""
    parameters = {
        "weight_ih": input_weight.T.contiguous(),
        "weight_hh": hidden_weight.T.contiguous(),
        "bias_ih": bias,
        "bias_hh": torch.zeros_like(bias),
    }
    return {key_format.format(name): parameter for name, parameter in parameters.items()}


def _convert_encoder(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    parameters = {}
    for direction, suffix in enumerate(["l0", "l0_reverse"]):
        parameters |= _convert_lstm(
            f"encoder.rnn.{{}}_{suffix}",
            weights["encoder.0.input_weight"][direction],
            weights["encoder.0.hidden_weight"][direction],
            weights["encoder.0.bias"][direction],
        )
    return parameters


def _convert_decoder(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    feed_weight, hidden_weight = weights["decoder.layer_weight"][0].chunk(2)
    input_weight = torch.cat([weights["decoder.input_weight"], feed_weight])
    bias = weights["decoder.bias"][0]
    return {
        **_convert_lstm("decoder.rnn.layers.0.{}", input_weight, hidden_weight, bias),
        "decoder.attn.linear_in.weight": weights["decoder.query_weight"].T.contiguous(),
        "decoder.attn.linear_out.weight": weights["decoder.combine_weight"].T.contiguous(),
    }
