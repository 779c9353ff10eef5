"""CTranslate2 on one thread, with the weights of our Transformer. It runs in the peers' Python.

python ctranslate2_peer.py convert WEIGHTS.npz MODEL_DIRECTORY COMPUTE_TYPE
python ctranslate2_peer.py translate MODEL_DIRECTORY INPUT OUTPUT BEAM_SIZE MAX_LENGTH_RATIO
"""

import sys
from pathlib import Path

import ctranslate2
import numpy as np

BATCH_TOKENS = 1024
EXTRA_LENGTH = 20  # as in our search
END = "</s>"


def set_linear(spec, weights, *names):
    """Give `spec` our layers `names`, side by side."""
    spec.weight = np.concatenate([weights[f"{name}.weight"].T for name in names]).copy()
    spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def set_norm(spec, weights, name):
    spec.gamma = weights[f"{name}.weight"]
    spec.beta = weights[f"{name}.bias"]


def set_attention(spec, weights, name):
    """Copy the sublayer `name`. The peer's self-attention has one projection for all inputs."""
    set_norm(spec.layer_norm, weights, f"{name}.norm")
    if name.endswith("self_attention"):
        set_linear(spec.linear[0], weights, f"{name}.query", f"{name}.key_value")
    else:
        set_linear(spec.linear[0], weights, f"{name}.query")
        set_linear(spec.linear[1], weights, f"{name}.key_value")
    set_linear(spec.linear[-1], weights, f"{name}.output")


def set_stack(spec, weights, name):
    """Copy the layers of `name`, the encoder or the decoder."""
    set_norm(spec.layer_norm, weights, f"{name}_norm")
    spec.position_encodings.encodings = weights["position_encodings"]
    for index, layer in enumerate(spec.layer):
        prefix = f"{name}.{index}"
        set_attention(layer.self_attention, weights, f"{prefix}.self_attention")
        if name == "decoder":
            set_attention(layer.attention, weights, f"{prefix}.source_attention")
        set_norm(layer.ffn.layer_norm, weights, f"{prefix}.feedforward.norm")
        set_linear(layer.ffn.linear_0, weights, f"{prefix}.feedforward.hidden")
        set_linear(layer.ffn.linear_1, weights, f"{prefix}.feedforward.output")


def convert_model(weights_path, model_directory, compute_type):
    """Build a model from the arrays that `transformer.py` exported to `weights_path`."""
    weights = np.load(weights_path)
    encoder_layers, decoder_layers, head_count = weights["sizes"].tolist()
    spec = ctranslate2.specs.TransformerSpec.from_config(
        (encoder_layers, decoder_layers), head_count
    )
    set_stack(spec.encoder, weights, "encoder")
    set_stack(spec.decoder, weights, "decoder")
    spec.encoder.embeddings[0].weight = weights["source_embeddings"]
    spec.decoder.embeddings.weight = weights["target"]
    spec.decoder.projection.weight = weights["target"]
    spec.decoder.projection.bias = weights["output_bias"]
    spec.register_source_vocabulary(["<unk>", *weights["source_characters"].tolist()])
    spec.register_target_vocabulary(["<unk>", END, *weights["target_characters"].tolist()])
    spec.config.decoder_start_token = END
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize(quantization=compute_type)
    Path(model_directory).mkdir(exist_ok=True)
    spec.save(model_directory)


def make_batches(sources):
    """Yield lists of indices into `sources`, sorted by length, of about `BATCH_TOKENS` tokens."""
    batch = []
    for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
        batch.append(index)
        if len(batch) * len(sources[index]) >= BATCH_TOKENS:
            yield batch
            batch = []
    if batch:
        yield batch


def translate_file(model_directory, input_path, output_path, beam_size, max_length_ratio):
    """Translate each line. The longest source of its batch sets its length limit."""
    translator = ctranslate2.Translator(model_directory, inter_threads=1, intra_threads=1)
    sources = Path(input_path).read_text(encoding="utf-8").split("\n")[:-1]
    translations = [""] * len(sources)
    for batch in make_batches(sources):
        max_length = int(float(max_length_ratio) * len(sources[batch[-1]])) + EXTRA_LENGTH
        results = translator.translate_batch(
            [list(sources[index]) for index in batch],
            beam_size=int(beam_size),
            max_decoding_length=max_length,
            disable_unk=True,
        )
        for index, result in zip(batch, results, strict=True):
            translations[index] = "".join(result.hypotheses[0])
    Path(output_path).write_text("".join(f"{line}\n" for line in translations), encoding="utf-8")


if __name__ == "__main__":
    {"convert": convert_model, "translate": translate_file}[sys.argv[1]](*sys.argv[2:])
