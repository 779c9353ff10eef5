"""Saved features, their controls, and their embeddings."""

from collections import Counter

import torch
from helpers import SMALL_SETTINGS, make_set_options

import mojiscope
from mojiscope.chars.features import Feature, FeatureRequest
from mojiscope.models.channels.character_codec import CharacterCodec
from mojiscope.ops.random_state import NO_DROPOUT


def test_feature_saved_without_version():
    saved = '{"name":"radical_strokes","kind":"built-in","kanji_only":true}'
    old_feature = Feature.model_validate_json(saved)
    new_feature = Feature.from_request(FeatureRequest.parse("radical_strokes:kanji"))
    reloaded = Feature.model_validate_json(new_feature.model_dump_json())
    assert list(map(old_feature, "像⻑")) == [("1",), ()]
    assert list(map(reloaded, "像⻑")) == [("2",), ("8",)]
    assert "version" not in old_feature.model_dump()


def test_permute_values_preserves_frequencies():
    radical = Feature.from_request(FeatureRequest.parse("radical"))
    characters = list(map(chr, range(0x6700, 0x7100, 9)))
    control = radical.permute_values(characters, seed=1)
    assert Counter(map(control, characters)) == Counter(map(radical, characters))
    unchanged = [character for character in characters if control(character) == radical(character)]
    assert len(unchanged) < len(characters) / 2
    assert control.permuted != radical.permute_values(characters, seed=2).permuted


def test_kanji_control_excludes_other_characters():
    kanji_only = Feature.from_request(FeatureRequest.parse("radical:kanji"))
    assert list(map(kanji_only, "溝はa")) == [("水",), (), ()]


def test_embedding_averages_multiple_values(treebank, tmp_path, cli):
    (path := tmp_path / "kind.tsv").write_text("a\tx\ne\ty\n語\tx y\n")
    settings = SMALL_SETTINGS["tagger"] | {
        "updates": 1,
        "features": f"strokes,{path}",
        "feature_sizes.kind": 5,
    }
    model_directory = tmp_path / "model"
    result = cli("train", "tagger", treebank, "--out", model_directory, *make_set_options(settings))
    assert "kind covers" in result.err
    path.unlink()
    model = mojiscope.load(model_directory)
    codec = CharacterCodec(model.settings, model.predictor.vocabulary)
    inputs = codec.collate(codec.encode("ae語", {}), NO_DROPOUT)
    vectors = model.network.get_channel("characters")(inputs)[inputs.table_indices]
    assert vectors.shape == (3, SMALL_SETTINGS["tagger"]["char_size"])
    x_vector, y_vector, mean_vector = vectors[:, -5:]
    assert not torch.equal(x_vector, y_vector)
    torch.testing.assert_close(mean_vector, (x_vector + y_vector) / 2)
    assert model.network.get_channel("kind").output_size == 5
