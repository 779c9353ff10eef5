"""The Transformer, against `torch.nn.Transformer`. `test_seq2seq.py` also tests its search."""

from functools import partial

import pytest
import torch
from backend_helpers import assert_outputs_and_gradients_close, backend
from helpers import SMALL_SETTINGS, SMALL_TRANSFORMER_OVERRIDES, has_same_weights
from parallel_samples import read_lines, write_files
from torch import nn

import mojiscope
from mojiscope.corpora.examples import Example, Text, Translation
from mojiscope.data.fields import EncodingContext
from mojiscope.decoding.beam_search import END_ID
from mojiscope.inference.device import DeviceConfig
from mojiscope.ops.random_state import NO_DROPOUT
from mojiscope.tasks.registry import TASKS
from mojiscope.training.run_identity import RunSpec
from mojiscope.training.trainer import Trainer

__all__ = ["backend"]

SIZE = 24
PAIRS = [("溝と林の炎。", "河树光。"), ("林", "树树光河河光。"), ("炎の炎の溝と溝と林。", "光")]
EXAMPLES = [Example(Text(source), Translation(target)) for source, target in PAIRS]
SETTINGS = SMALL_SETTINGS["translator"] | SMALL_TRANSFORMER_OVERRIDES | {"epochs": 5}


def build_random_network(device):
    """Return a network of 2 + 2 layers with random weights, and `EXAMPLES` as a dataset."""
    task = TASKS["translator"]
    sizes = dict.fromkeys(["char_size", "target_size", "hidden_size"], SIZE)
    overrides = {"encoder_layers": 2, "attention_heads": 3, "feedforward_size": 20}
    settings = task.presets["transformer"].apply_overrides(sizes | overrides)
    vocabulary = task.build_vocabulary(EXAMPLES, settings, 1)
    codec = task.build_codec(settings, vocabulary)
    network = task.build_network(settings, vocabulary, codec)
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data.normal_(0, 0.3)
    return network.to(device), codec.encode_examples(EXAMPLES, EncodingContext(device))


def get_pytorch_weights(network):
    """Return the layers' weights under the names of `torch.nn.Transformer`."""
    weights = {}

    def add_module(name, weight, bias):
        weights[f"{name}weight"] = weight
        weights[f"{name}bias"] = bias

    attention_names = {"self_attention": "self_attn", "source_attention": "multihead_attn"}
    for stack in "encoder", "decoder":
        add_module(f"{stack}.norm.", *getattr(network, f"{stack}_norm").parameters())
        for index, layer in enumerate(getattr(network, stack)):
            prefix = f"{stack}.layers.{index}"
            for number, (name, sublayer) in enumerate(layer.named_children(), 1):
                add_module(f"{prefix}.norm{number}.", *sublayer.norm.parameters())
                output = sublayer.output.weight.T, sublayer.output.bias
                if name == "feedforward":
                    add_module(f"{prefix}.linear1.", sublayer.hidden.weight.T, sublayer.hidden.bias)
                    add_module(f"{prefix}.linear2.", *output)
                    continue
                weight = torch.cat([sublayer.query.weight.T, sublayer.key_value.weight.T])
                bias = torch.cat([sublayer.query.bias, sublayer.key_value.bias])
                add_module(f"{prefix}.{attention_names[name]}.in_proj_", weight, bias)
                add_module(f"{prefix}.{attention_names[name]}.out_proj.", *output)
    return weights


def add_position_encodings(embeddings):
    angles = torch.tensor(
        [
            [position / 10_000 ** (2 * unit / SIZE) for unit in range(SIZE // 2)]
            for position in range(len(embeddings))
        ],
        device=embeddings.device,
    )
    return SIZE**0.5 * embeddings + torch.cat([angles.sin(), angles.cos()], 1)


def run_pytorch(network, batch):
    """Return the token losses and the last source attention of `batch`, which has one pair."""
    layer_options = {"dropout": 0, "norm_first": True, "batch_first": True}
    encoder_layer = nn.TransformerEncoderLayer(SIZE, 3, 20, **layer_options)
    encoder = nn.TransformerEncoder(
        encoder_layer, 2, nn.LayerNorm(SIZE), enable_nested_tensor=False
    )
    transformer = nn.Transformer(SIZE, 3, 2, 2, 20, custom_encoder=encoder, **layer_options)
    attention_outputs = []
    attention = transformer.decoder.layers[-1].multihead_attn
    attention.register_forward_pre_hook(
        lambda module, inputs, options: (inputs, options | {"need_weights": True}), with_kwargs=True
    )
    attention.register_forward_hook(lambda module, inputs, output: attention_outputs.extend(output))

    characters = batch.inputs["chars"]
    target_ids = batch.targets["target"].token_ids
    input_ids = [END_ID, *target_ids[:-1].tolist()]
    source = add_position_encodings(network.source(characters)[characters.table_indices])
    target = add_position_encodings(network.target[input_ids])
    mask = transformer.generate_square_subsequent_mask(len(target), target.device)
    outputs = torch.func.functional_call(
        transformer, get_pytorch_weights(network), (source, target), {"tgt_mask": mask}, strict=True
    )
    logits = outputs @ network.target.T + network.output_bias
    losses = nn.functional.cross_entropy(logits, target_ids, reduction="none", label_smoothing=0.1)
    return losses, attention_outputs[1]


def test_losses_and_gradients_match_pytorch(backend):
    network, dataset = build_random_network(backend.device)
    expected = [
        run_pytorch(network, dataset.collate([index]).to(backend.device))[0]
        for index in range(len(dataset))
    ]
    batch = dataset.collate(range(len(dataset))).to(backend.device)
    actual = network.compute_loss_terms(batch, NO_DROPOUT).values
    assert_outputs_and_gradients_close([actual], [torch.cat(expected)], list(network.parameters()))


@torch.no_grad()
def test_attention_matches_pytorch(backend):
    network, dataset = build_random_network(backend.device)
    batch = dataset.collate([0]).to(backend.device)
    _, expected = run_pytorch(network, batch)
    torch.testing.assert_close(network.compute_attention(batch), expected[:-1].cpu())


@torch.inference_mode()
def test_cached_decoding_matches_full_decoding(backend):
    network, dataset = build_random_network(backend.device)
    settings = network.settings.apply_overrides({"length_penalty": 0, "beam": 4})
    results = network.predict(dataset.collate(range(len(dataset))).to(backend.device), settings)

    task = TASKS["translator"]
    codec = task.build_codec(settings, task.build_vocabulary(EXAMPLES, settings, 1))
    for example, translation in zip(EXAMPLES, codec.decode(results, ()), strict=True):
        texts, scores = zip(*translation.candidates, strict=True)
        pairs = [Example(example.text, Translation(text)) for text in texts]
        batch = codec.encode_examples(pairs, EncodingContext(backend.device)).collate(range(4))
        surprisal = network.compute_surprisal(batch.to(backend.device))
        assert scores == pytest.approx([-losses.sum().item() for losses in surprisal], rel=1e-4)


@torch.no_grad()
@pytest.mark.parametrize("overrides", [{}, {"char_size": 100}, {"features": "radical"}])
def test_initial_encoder_heads_attend_to_neighbours(overrides):
    task = TASKS["translator"]
    settings = task.presets["transformer"].apply_overrides(overrides)
    vocabulary = task.build_vocabulary(EXAMPLES, settings, 1)
    codec = task.build_codec(settings, vocabulary)
    torch.manual_seed(0)
    network = task.build_network(settings, vocabulary, codec)
    example = Example(Text("".join(source for source, _ in PAIRS * 3)), Translation("光"))
    batch = codec.encode_examples([example], EncodingContext(torch.device("cpu"))).collate([0])
    inputs = []
    for layer in network.encoder:
        layer.self_attention.norm.register_forward_hook(lambda *call: inputs.append(call[-1]))
    network.compute_surprisal(batch)

    length = len(example.text.tokens)
    for layer, normalized in zip(network.encoder, inputs, strict=True):
        queries = layer.self_attention.query(normalized).view(length, 4, -1)
        keys = layer.self_attention.key_value(normalized).view(length, 2, 4, -1)[:, 0]
        attended = torch.einsum("qhd,khd->qhk", queries, keys).argmax(2)
        offsets = attended - torch.arange(length)[:, None]
        assert offsets[2:-2].median(0).values.tolist() == [-1, 1, -2, 2]


def test_initial_embeddings_of_shared_characters_are_equal():
    task = TASKS["translator"]
    settings = task.presets["transformer"]
    vocabulary = task.build_vocabulary(EXAMPLES, settings, 1)
    codec = task.build_codec(settings, vocabulary)
    network = task.build_network(settings, vocabulary, codec)
    source_weight = network.source.embeddings[0].weight
    (shared_row,) = (source_weight[:, None] == network.target).all(2).nonzero().tolist()
    source_id = codec.source_field.codec.encode(["。"], {}).item()
    assert shared_row == [source_id, 2 + vocabulary.labels["target"].index("。")]


def test_initial_weights_are_independent_of_pytorch_thread_count(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    task = TASKS["translator"]
    settings = task.presets["transformer"].apply_overrides({"encoder_layers": 1})
    run = RunSpec(task, settings, seed=1, corpus=None, train=EXAMPLES, dev=EXAMPLES)
    predictors = []
    for thread_count in 1, 2:
        torch.set_num_threads(thread_count)
        predictors.append(Trainer(run, DeviceConfig(threads=1)).predictor)
    assert has_same_weights(*predictors)


@pytest.fixture(scope="module")
def corpus(parallel, tmp_path_factory):
    """Return `parallel` without its particles, so that character n translates character n."""
    files = {
        path.name: [line.replace("の", "").replace("と", "") for line in read_lines(path)]
        for path in parallel.iterdir()
    }
    return write_files(tmp_path_factory.mktemp("aligned"), files)


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("transformer") / "model"
    options = {"pair": "ja-zh", "preset": "transformer", "threads": 1, "out": model_directory}
    mojiscope.train("translator", corpus, **options, **SETTINGS)
    return mojiscope.load(model_directory, threads=1)


def test_mean_probe_of_radicals_removes_generalization(model, corpus):
    influence = mojiscope.influence(model, corpus, channel="radical", probes="mean")
    assert influence.score > 70
    assert influence.probes["mean"].score < 20


def test_weights_are_independent_of_thread_count(parallel):
    settings = SETTINGS | {"updates": 4}
    del settings["epochs"]
    first, second = (
        mojiscope.train("translator", parallel, pair="ja-zh", threads=threads, **settings)
        for threads in (1, 2)
    )
    assert has_same_weights(first, second)


@pytest.mark.parametrize(
    ("preset", "message"),
    [("default", "needs architecture = transformer"), ("transformer", "does not divide")],
)
def test_settings_reject_unusable_head_count(preset, message):
    with pytest.raises(mojiscope.UserError, match=message):
        TASKS["translator"].presets[preset].apply_overrides({"attention_heads": 7})
