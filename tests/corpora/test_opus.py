"""`opus:` names, downloaded from a loopback server with OPUS's layout."""

import io
import json
import zipfile
from itertools import product
from random import Random

import pytest
from helpers import SMALL_SETTINGS, make_set_options

import mojiscope
from mojiscope.corpora import hash_splits
from mojiscope.corpora.pair_cleaning import PairCleaner
from mojiscope.errors import DownloadError
from mojiscope.studies.spec import StudySpec

ARCHIVE_PATH = "/OPUS-ALT/v1/moses/ja-zh.txt.zip"
README = ' Corpus Name: ALT\n     License: <a href="https://example.org/by">CC BY 4.0</a>\n'
PAIRS = [(f"第{number}の川です。", f"这是第{number}条河。") for number in range(200)]


def build_archive(sides, notices=frozendict(README=README)):
    """Return a zip file with `sides`, the lines of each language code."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for code, lines in sides.items():
            archive.writestr(f"ALT.{'-'.join(sorted(sides))}.{code}", "\n".join([*lines, ""]))
        for name, text in notices.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def get_sides(pairs, codes=("ja", "zh")):
    return dict(zip(codes, zip(*pairs, strict=True), strict=True))


@pytest.fixture
def serve(server):
    """Return a function that publishes an archive under two codes, and returns the request log."""
    responses_by_path, requested_paths = server

    def publish(archive, codes=("ja", "zh"), declared_length=0):
        known_codes = ["ja", "jp", "jpn", "zh", "zh_cn", "zh_CN", "zhs", "cmn", "ko"]
        for source, target in product(known_codes, repeat=2):
            query = f"corpus=ALT&source={source}&target={target}&preprocessing=moses&version=latest"
            corpora = [{"url": "/mono/ja.txt.gz", "size": 1}]
            if {source, target} == set(codes):
                corpora.append({"url": ARCHIVE_PATH, "size": 1, "alignment_pairs": 200})
            responses_by_path[f"/opusapi/?{query}"] = json.dumps({"corpora": corpora}).encode(), 0
        responses_by_path[ARCHIVE_PATH] = archive, declared_length
        return requested_paths

    return publish


def read_splits(name):
    return {split: mojiscope.read("translator", name, split) for split in ("train", "dev", "test")}


def test_fetch_downloads_once_for_both_directions(cli, serve):
    requested_paths = serve(build_archive(get_sides(PAIRS)))
    assert "licence: https://example.org/by CC BY 4.0" in cli("fetch", "opus:ALT/ja-zh").err
    splits = read_splits("opus:ALT/ja-zh")
    assert [len(pairs) for pairs in splits.values()] == [180, 10, 10]
    assert sorted([*pairs for pairs in splits.values()]) == sorted(PAIRS)
    reversed_pairs = [*pairs for pairs in read_splits("opus:ALT/zh-ja").values()]
    assert sorted(pair[::-1] for pair in reversed_pairs) == sorted(PAIRS)
    assert [row["language"] for row in cli("describe", "opus:ALT/zh-ja", "--json").json] == [
        "zh",
        "ja",
    ]
    assert len(requested_paths) == 2


@pytest.mark.parametrize("codes", [("ja", "zh_cn"), ("jp", "zh_CN"), ("jpn", "cmn")])
def test_fetch_finds_other_language_codes(cli, serve, codes):
    serve(build_archive(get_sides(PAIRS, codes), notices={}), codes)
    assert "licence: see https://opus.nlpl.eu/ALT" in cli("fetch", "opus:ALT/ja-zh").err
    assert set(read_splits("opus:ALT/ja-zh")["train"]) < set(PAIRS)


GOOD_ARCHIVE = build_archive(get_sides(PAIRS))


@pytest.mark.parametrize(
    ("archive", "declared_length", "cause"),
    [
        (GOOD_ARCHIVE[:300], len(GOOD_ARCHIVE), "could not be downloaded"),
        (GOOD_ARCHIVE[:300], 0, "truncated"),
        (GOOD_ARCHIVE[:100] + bytes(50) + GOOD_ARCHIVE[150:], 0, "not a valid zip file"),
        (GOOD_ARCHIVE, 2**40, "size limit"),
        (build_archive({"ja": ["川です"] * 30, "zh": ["河"] * 29}), 0, "30 lines, and .*zh has 29"),
        (build_archive({"ja": ["川です"], "ko": ["강"]}), 0, "no file for the language zh"),
    ],
    ids=["cut connection", "truncated", "damaged", "too large", "unequal sides", "missing side"],
)
def test_fetch_failure_caches_nothing(serve, tmp_path, archive, declared_length, cause):
    serve(archive, declared_length=declared_length)
    with pytest.raises(DownloadError, match=cause):
        mojiscope.fetch("opus:ALT/ja-zh")
    assert not [*tmp_path.rglob("*.zip"), *tmp_path.rglob("*.ja")]
    serve(GOOD_ARCHIVE)
    assert len(read_splits("opus:ALT/ja-zh")["test"]) == 10


def test_fetch_refuses_missing_pair(cli, serve):
    serve(GOOD_ARCHIVE)
    cli("fetch", "opus:ALT/ja-ko").assert_user_error("no corpus ALT that pairs", "with ko")


def test_fetch_refuses_corpus_too_small_to_split(cli, serve):
    serve(build_archive(get_sides(PAIRS[:19])))
    cli("fetch", "opus:ALT/ja-zh").assert_user_error("too few pairs", "19 train, 0 dev")


@pytest.mark.parametrize("name", ["ALT", "ALT/ja", "ALT/ja-ja", "../ja-zh", "ALT/ja-zh/0"])
def test_name_is_validated_before_any_request(cli, server, name):
    cli("fetch", f"opus:{name}").assert_user_error("as in opus:ALT/ja-zh")
    assert not server[1]


def test_cleaning_is_counted_in_log(cli, serve):
    defective_pairs = [
        *PAIRS[:4],
        (" ", "河"),
        ("川です", ""),
        ("A river.", "这是河。"),
        ("これは川です。", "これは川です。"),
        ("中华人民共和国的长江是亚洲最长的一条河流也是世界第三长河", "长江是亚洲最长的一条河流。"),
        ("はい", "长江是亚洲最长的一条河流，也是世界第三长河。"),
        ("川\0です", "河"),
    ]
    serve(build_archive(get_sides([*PAIRS, *defective_pairs])))
    assert (
        "180 train, 10 dev, 10 test pairs. Left out: 2 with an empty side, 3 in the wrong script, "
        "1 with an impossible length ratio, 1 with undecodable bytes or control characters, "
        "4 duplicates."
    ) in " ".join(cli("fetch", "opus:ALT/ja-zh").err.split())


def test_only_line_feeds_end_lines(serve):
    sources = [source.replace("の", "\u2028の\r") + "\r" for source, _ in PAIRS]
    serve(build_archive({"ja": sources, "zh": [target for _, target in PAIRS]}))
    pairs = read_splits("opus:ALT/ja-zh")["train"]
    assert len(pairs) == 180
    assert all(source[1:].partition("\u2028")[0] == target[3:-3] for source, target in pairs)


@pytest.mark.parametrize(
    ("languages", "pair"),
    [
        (("sr", "en"), ("Ovo je reka.", "This is a river.")),  # not in the usual script
        (("ja", "zh"), ("設定", "设置")),
        (
            ("en", "zh"),
            ("The committee postponed its decision.", "委员会推迟了决定。"),
        ),
        (("xx", "ko"), ("1.2", "1.2")),
    ],
)
def test_cleaner_accepts_plausible_pair(languages, pair):
    assert PairCleaner(languages, [pair]).find_defect(*pair) is None


def test_splits_share_no_source():
    forms = "river {} a", "River {} a", "river {}  ａ"
    pairs = [(form.format(n), f"Fluss {m}") for n in range(100) for form in forms for m in (1, 2)]
    splits, dropped_counts = hash_splits.split_pairs(pairs, ("en", "de"), 1000)
    train, dev, test = (
        {source.split()[1] for source, _ in splits[split]} for split in ("train", "dev", "test")
    )
    assert (len(train), len(dev), len(test), len(train | dev | test)) == (90, 5, 5, 100)
    assert dropped_counts == {"with the source of a test or dev pair": 50}


def test_cap_takes_uniform_nested_sample(monkeypatch):
    monkeypatch.setattr(hash_splits, "_MAX_HELD_OUT_SOURCES", {"test": 10, "dev": 10})
    monkeypatch.setattr(hash_splits, "_HELD_OUT_CAPACITY", 200)
    pairs = [(f"river {number}", f"Fluss {number}") for number in range(3000)]
    whole, _ = hash_splits.split_pairs(pairs, ("en", "de"), 3000)
    capped, dropped_counts = hash_splits.split_pairs(
        Random(0).sample(pairs, len(pairs)), ("en", "de"), 300
    )
    assert capped == whole | {"train": whole["train"][:300]}
    assert dropped_counts == {"beyond the cap of 300 training pairs": 2680}
    first_half_count = sum(int(source.split()[1]) < 1500 for source, _ in capped["train"])
    assert 125 < first_half_count < 175  # 150 ± 3 standard deviations


def test_name_sets_direction_of_model_and_study(cli, serve, tmp_path):
    serve(GOOD_ARCHIVE)
    name = "opus:ALT/zh-ja/100"
    options = make_set_options(SMALL_SETTINGS["translator"] | {"epochs": 1})
    assert cli("train", "translator", name, "--out", tmp_path / "model", *options).status == 0
    model = mojiscope.load(tmp_path / "model")
    assert (model.training.pair, model.training.sentences) == ("zh-ja", 100)
    assert "tok:char" in model.evaluate(name).signature
    cli("evaluate", tmp_path / "model", "opus:ALT/ja-zh").assert_user_error("opus:ALT/zh-ja")
    assert [task.name for task in StudySpec(corpora=[name]).get_tasks()] == ["translator"]
