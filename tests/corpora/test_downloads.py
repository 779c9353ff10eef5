"""Corpora by name, downloaded from a loopback server."""

import io
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from helpers import REPOSITORY_ROOT, make_conllu

from mojiscope.corpora import downloads
from mojiscope.corpora.downloads import expand_corpus_name

HUNGARIAN_PATH = "/UD_Hungarian-Szeged/archive/refs/tags/{}.tar.gz"
CZECH_COMMIT_PATH = "/UD_Czech-PDT/archive/45a3d6c9620a57c920fbcb706e5636747db93f12.tar.gz"
TEXT = make_conllu(["kutya", "ugat"])


def build_archive(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
        for name in links:
            member = tarfile.TarInfo(name)
            member.type = tarfile.SYMTYPE
            member.linkname = "../../outside"
            tar.addfile(member)
    return buffer.getvalue()


RELEASE_ARCHIVE = build_archive(
    {"top/hu-ud-train.conllu": TEXT, "top/README.md": "License: CC BY 9.9\n"}
)
TEST_ARCHIVE = build_archive({"top/hu-ud-test.conllu": TEXT})


def build_error_response(status, retry_after=None):
    header = f"Retry-After: {retry_after}\r\n" if retry_after else ""
    return f"HTTP/1.0 {status} Error\r\n{header}Content-Length: 0\r\n\r\n".encode()


def test_fetch_downloads_once_with_withheld_test_split(cli, server):
    responses_by_path, requested_paths = server
    responses_by_path |= {
        HUNGARIAN_PATH.format("r2.0"): (RELEASE_ARCHIVE, 0),
        HUNGARIAN_PATH.format("r2.0-test"): (TEST_ARCHIVE, 0),
    }
    assert "CC BY 9.9" in cli("fetch", "ud:2.0/hu").err
    (actual,) = cli("describe", "ud:2.0/Hungarian-Szeged", "--json").json
    assert actual["corpus"] == "ud:2.0/Hungarian-Szeged"
    assert actual["language"] == "hu"
    assert actual["sentences"] == 2
    assert requested_paths == list(responses_by_path)


@pytest.mark.parametrize(
    ("response", "status", "cause"),
    [
        (None, 2, "404"),
        ((TEST_ARCHIVE[:60], len(TEST_ARCHIVE)), 1, "could not be downloaded"),
        ((TEST_ARCHIVE[:-6], 0), 1, "truncated"),
        ((b"<!doctype html><title>Sign in</title>", 0), 1, "web page"),
    ],
    ids=["404", "dropped connection", "truncated archive", "web page"],
)
def test_fetch_failure_leaves_no_files(cli, server, tmp_path, response, status, cause):
    responses_by_path, _ = server
    responses_by_path[HUNGARIAN_PATH.format("r2.0")] = RELEASE_ARCHIVE, 0
    if response:
        responses_by_path[HUNGARIAN_PATH.format("r2.0-test")] = response
    result = cli("fetch", "ud:2.0/hu")
    assert result.status == status
    assert cause in result.err
    assert not list(tmp_path.rglob("*.conllu"))
    responses_by_path[HUNGARIAN_PATH.format("r2.0-test")] = TEST_ARCHIVE, 0
    assert cli("describe", "ud:2.0/hu", "--json").json[0]["sentences"] == 2


def test_fetch_extracts_only_into_cache(cli, server, tmp_path):
    names = [
        "top/hu_x-ud-dev.conllu",
        "top/../../../a.conllu",
        f"{tmp_path}/b.conllu",
        "top/deep/c.conllu",
    ]
    responses_by_path, _ = server
    responses_by_path[HUNGARIAN_PATH.format("r2.16")] = (
        build_archive(dict.fromkeys(names, TEXT), ["top/d.conllu"]),
        0,
    )
    assert cli("fetch", "ud:2.16/Hungarian-Szeged").status == 0
    actual = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.conllu")]
    assert actual == ["cache/ud-2.16/UD_Hungarian-Szeged/hu_x-ud-dev.conllu"]


def test_fetch_from_local_directory(cli, treebank, tmp_path, monkeypatch):
    shutil.copytree(treebank, tmp_path / "ud-2.0/hu")
    for root in tmp_path, tmp_path / "ud-2.0":
        monkeypatch.setenv("MOJISCOPE_UD", str(root))
        assert cli("describe", "ud:2.0/hu", "--json").json[0]["sentences"] == 240
        cli("describe", "ud:2.16/hu").assert_user_error("is not in")


@pytest.mark.parametrize("name", ["ud:2.0/xx", "ud:2.16", "ud:2.0/../../etc", "hu"])
def test_fetch_invalid_name_sends_no_request(cli, server, name):
    cli("fetch", name).assert_user_error("does not name one treebank")
    _, requested_paths = server
    assert not requested_paths
    assert len(set(expand_corpus_name("ud:2.0"))) == 48


@pytest.mark.parametrize(
    ("responses", "expected_delays"),
    [
        ([build_error_response(429, retry_after=7)], [7]),
        ([build_error_response(status) for status in (429, 500, 502, 503)], [0, 2, 4, 8]),
        ([build_error_response(503, retry_after="soon")] * 2, [0, 2]),
        ([b""], [0]),
        ([b"HTTP/1.0 200 OK\r\nContent-Length: 9999\r\n\r\n" + bytes(999)], [0]),
    ],
    ids=["Retry-After", "backoff", "invalid Retry-After", "no response", "truncated body"],
)
def test_fetch_transient_failure(cli, server, failures, delays, responses, expected_delays):
    responses_by_path, _ = server
    responses_by_path[HUNGARIAN_PATH.format("r2.16")] = TEST_ARCHIVE, 0
    failures += responses
    assert cli("describe", "ud:2.16/hu", "--json").json[0]["sentences"] == 1
    assert delays == expected_delays


@pytest.mark.parametrize(("status", "request_count"), [(429, 7), (403, 1)])
def test_fetch_persistent_failure(cli, server, failures, status, request_count):
    _, requested_paths = server
    failures += [build_error_response(status)] * 20
    result = cli("fetch", "ud:2.16/hu")
    assert result.status == 1
    assert f"HTTP {status}" in result.err.splitlines()[-1]
    assert len(requested_paths) == request_count


def build_files(prefix, *splits):
    """Return a file for each of `splits`, with two sentences that no other file has."""
    files = {}
    for split in splits:
        columns = {"upos": ["NOUN", "VERB"], "head": [2, 0], "deprel": ["nsubj", "root"]}
        stem = prefix.partition("_")[0] + split.replace("-", "")
        sentences = [make_conllu([stem, verb], **columns) for verb in ("runs", "sleeps")]
        files[f"{prefix}-ud-{split}.conllu"] = "".join(sentences)
    return files


def build_response(files):
    return build_archive({f"top/{name}": text for name, text in files.items()}), 0


CZECH_RELEASE = build_files("cs", "train-c", "train-l", "train-m", "train-v", "dev")
NORWEGIAN_RELEASE = build_files("no_bokmaal", "train", "dev")


@pytest.fixture
def mirror(server):
    """Serve the paper's 48 treebanks, with the test splits where release 2.0 has them."""
    responses_by_path, _ = server
    table = Path(downloads.__file__).with_name("data") / "ud-2.0.tsv"
    for line in table.read_text().splitlines()[1:]:
        code, repository, *_ = line.split("\t")
        tag_path = f"/UD_{repository}/archive/refs/tags/r2.0.tar.gz"
        test_tag_path = f"/UD_{repository}/archive/refs/tags/r2.0-test.tar.gz"
        all_files = build_files(code, "train", "dev", "test")
        if code in {"be", "cop", "lt", "sa", "ta"}:
            responses_by_path[tag_path] = build_response(all_files)
        elif code == "cs":
            responses_by_path[tag_path] = responses_by_path[test_tag_path] = build_response(
                CZECH_RELEASE
            )
            responses_by_path[CZECH_COMMIT_PATH] = build_response(
                CZECH_RELEASE | build_files("cs", "test")
            )
        elif code == "no":
            responses_by_path[tag_path] = build_response(NORWEGIAN_RELEASE)
            responses_by_path[test_tag_path] = build_response(all_files)
        else:
            responses_by_path[tag_path] = build_response(build_files(code, "train", "dev"))
            responses_by_path[test_tag_path] = build_response(all_files)
    return server


def write_cached_treebank(tmp_path, relative_path, files):
    directory = tmp_path / "cache" / relative_path
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).write_text(text)
    return directory


def read_files(directory):
    return {path.name: path.read_text() for path in directory.glob("*.conllu")}


def test_study_influence_48_dry_run(cli, mirror, failures, tmp_path):
    failures.append(build_error_response(429, retry_after=1))
    study_path = REPOSITORY_ROOT / "studies/influence-48.toml"
    result = cli("study", study_path, "--dry-run", "--out", tmp_path / "study")
    assert result.status == 0, result.err
    assert not failures
    assert "0 of 288 runs are done" in result.out
    run_lines = [line for line in result.out.splitlines() if line.startswith("ud:2.0/")]
    assert Counter(line.split()[0] for line in run_lines) == dict.fromkeys(
        expand_corpus_name("ud:2.0"), 6
    )


@pytest.mark.parametrize("is_cached", [False, True])
def test_fetch_czech_test_split(cli, mirror, tmp_path, is_cached):
    _, requested_paths = mirror
    if is_cached:
        write_cached_treebank(tmp_path, "ud-2.0/UD_Czech-PDT", CZECH_RELEASE)
    for _ in range(2):
        assert cli("describe", "ud:2.0/cs", "--json").json[0]["sentences"] == 12
    assert requested_paths.count(CZECH_COMMIT_PATH) == 1


@pytest.mark.parametrize("is_cached", [False, True])
def test_fetch_prefix_differs_between_tags(cli, mirror, tmp_path, is_cached):
    if is_cached:
        mixed_files = NORWEGIAN_RELEASE | build_files("no", "train", "dev", "test")
        write_cached_treebank(tmp_path, "ud-2.0/UD_Norwegian-Bokmaal", mixed_files)
    (description,) = cli("describe", "ud:2.0/no", "--json").json
    assert (description["language"], description["sentences"]) == ("no", 6)


@pytest.mark.parametrize("split", ["train-l", "dev"])
def test_fetch_cached_file_deleted(cli, mirror, tmp_path, split):
    assert cli("fetch", "ud:2.0/cs").status == 0
    (tmp_path / f"cache/ud-2.0/UD_Czech-PDT/cs-ud-{split}.conllu").unlink()
    assert cli("describe", "ud:2.0/cs", "--json").json[0]["sentences"] == 12


def test_fetch_incomplete_cache_and_failed_download(cli, mirror, tmp_path):
    responses_by_path, _ = mirror
    responses_by_path[CZECH_COMMIT_PATH] = b"<!doctype html>", 0
    directory = write_cached_treebank(tmp_path, "ud-2.0/UD_Czech-PDT", CZECH_RELEASE)
    assert cli("fetch", "ud:2.0/cs").status == 1
    assert read_files(directory) == CZECH_RELEASE


def test_fetch_treebank_released_with_test_split_only(cli, server, tmp_path):
    responses_by_path, requested_paths = server
    edited_files = {"de_pud-ud-test.conllu": TEXT}
    directory = write_cached_treebank(tmp_path, "ud-2.16/UD_German-PUD", edited_files)
    # The cached copy is used while the server does not have the treebank.
    assert cli("describe", "ud:2.16/German-PUD", "--json").json[0]["sentences"] == 1
    responses_by_path["/UD_German-PUD/archive/refs/tags/r2.16.tar.gz"] = build_response(
        build_files("de_pud", "test")
    )
    requested_paths.clear()
    for _ in range(2):
        assert cli("fetch", "ud:2.16/German-PUD").status == 0
    assert len(requested_paths) == 1
    assert read_files(directory) == edited_files


FILE_PATHS = {
    "uner:da_ddt": "/UNER_Danish-DDT/983c4cdc09f8/da_ddt-ud-{}.iob2",
    "ner:ja_gsd": "/megagonlabs/UD_Japanese-GSD/4dd49a8f2c51/stanza/{}.bio",
    "sib200:jpn_Jpan": "/sib-200/593cea885199/data/annotated/jpn_Jpan/{}.tsv",
}


@pytest.mark.parametrize("name", FILE_PATHS)
def test_fetch_file_list(cli, server, name):
    responses_by_path, requested_paths = server
    url_paths = [FILE_PATHS[name].format(split) for split in ("train", "dev", "test")]
    responses_by_path |= {path: (path.encode(), 0) for path in url_paths}
    for _ in range(2):
        (record,) = cli("fetch", name, "--json").json
    assert record["licence"] == "CC BY-SA 4.0"
    assert requested_paths == url_paths
    paths = list(Path(record["folder"]).iterdir())
    assert {path.read_text() for path in paths} == set(url_paths)
    paths[0].unlink()
    assert cli("fetch", name).status == 0
    assert paths[0].exists()


@pytest.mark.parametrize(
    ("response", "cause"),
    [(None, "404"), ((b"<!doctype html>", 0), "web page"), ((b"1\ta", 99), "MOJISCOPE_UNER")],
)
def test_fetch_file_list_failure_leaves_no_files(cli, server, tmp_path, response, cause):
    responses_by_path, _ = server
    responses_by_path[FILE_PATHS["uner:da_ddt"].format("train")] = b"1\ta\tO", 0
    if response:
        responses_by_path[FILE_PATHS["uner:da_ddt"].format("dev")] = response
    assert cause in cli("fetch", "uner:da_ddt").err.splitlines()[-1]
    assert not list(tmp_path.rglob("*.iob2"))


@pytest.mark.parametrize("name", ["uner:da", "uner:../da_ddt", "sib200:ja", "sib200:jpn_Jpan/.."])
def test_fetch_invalid_file_list_name_sends_no_request(cli, server, name):
    cli("fetch", name).assert_user_error(name)
    _, requested_paths = server
    assert not requested_paths
