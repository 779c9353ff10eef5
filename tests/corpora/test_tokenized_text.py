"""Plain-text input: format detection and the tokenization check."""

import pytest
from helpers import SMALL_SETTINGS, get_column, make_conllu

import mojiscope


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a b\n\n  c\td \n", ["a", "b", "c", "d"]),
        ("a\xa0b 10\xa0000\n", ["a", "b", "10\xa0000"]),
        ("#tag one\n2 cats\n", ["#tag", "one", "2", "cats"]),
        (
            "私 は 学生 です 。\n中华人民共和国\n",
            ["私", "は", "学生", "です", "。", "中华人民共和国"],
        ),
    ],
)
def test_predict_plain_text_outputs_conllu(cli, get_model_directory, text, words):
    output = cli("predict", get_model_directory("tagger"), stdin=text.encode()).out
    assert get_column(output, 1) == words


@pytest.mark.parametrize("text", ["私は学生です。", "我爱你", "これは Python の本です。"])
def test_predict_rejects_unsegmented_text(cli, get_model_directory, text):
    cli("predict", get_model_directory("tagger"), stdin=text.encode()).assert_user_error(
        "line 1", "needs words"
    )
    with pytest.raises(mojiscope.UserError, match="needs words"):
        mojiscope.load(get_model_directory("parser")).predict([text])


@pytest.mark.parametrize(
    "text",
    ["我喜欢使用Python 3编写各种程序\n今天天气非常好", "私は東京大学で Python を勉強しています."],
)
def test_predict_rejects_unsegmented_text_with_spaced_loanword(cli, get_model_directory, text):
    cli("predict", get_model_directory("tagger"), stdin=text.encode()).assert_user_error(
        "needs words"
    )


def test_predict_conllu_named_txt(cli, get_model_directory, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("# sent_id = 1\n" + make_conllu("ab"))
    assert get_column(cli("predict", get_model_directory("tagger"), path).out, 1) == ["a", "b"]
    path.write_text("1\tand\t2\n")
    output = cli("predict", get_model_directory("tagger"), path).out
    assert get_column(output, 1) == ["1", "and", "2"]
    path.write_text("My treebank\n" + make_conllu("ab"))
    cli("predict", get_model_directory("tagger"), path).assert_user_error(
        "a.txt, line 2", "this is CoNLL-U"
    )


@pytest.mark.parametrize("text", ["My dog, a pug", "It is cute.", "(really so", "Er kam, sah"])
def test_predict_rejects_untokenized_text(cli, get_model_directory, text):
    path = get_model_directory("tagger")
    cli("predict", path, stdin=f"a b\n{text}".encode()).assert_user_error("line 2", "--tokenized")
    cli("explain", path, text).assert_user_error("not tokenized")
    output = cli("predict", path, "--tokenized", stdin=text.encode()).out
    assert get_column(output, 1) == text.split()
    model = mojiscope.load(path)
    with pytest.raises(mojiscope.UserError, match="not tokenized"):
        model.predict([text])
    assert model.predict([text], tokenized=True) == model.predict([text.split()])


@pytest.mark.parametrize(
    "text",
    [
        "Dr. Lee came on 3. Mai , to the U.S.",
        "see http://a.org/b?c :-) or 1,000.50",
        "Yahoo! rose .",
        "a b .\n" * 20 + "Acme Inc.",
    ],
    ids=range(4),
)
def test_predict_accepts_tokenized_text(cli, get_model_directory, text):
    output = cli("predict", get_model_directory("tagger"), stdin=text.encode()).out
    assert get_column(output, 1) == text.split()


def test_tokenization_check_follows_training_words(tmp_path):
    def train_tagger(words):
        path = tmp_path / "a.conllu"
        path.write_text(make_conllu(words, upos="XYZ") * 4)
        return mojiscope.train("tagger", path, updates=1, **SMALL_SETTINGS["tagger"])

    model = train_tagger(["中华人民共和国", ",", "etc."])
    assert list(map(len, model.predict(["中华人民共和国", "cats etc."]))) == [1, 2]
    assert len(train_tagger(["dog,", "is", "cute."]).predict(["cat, too."])[0]) == 2


def test_predict_translator_rejects_conllu_named_txt(cli, get_model_directory, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("# sent_id = 1\n" + make_conllu("ab"))
    cli("predict", get_model_directory("translator"), path).assert_user_error(
        "a.txt, line 2", "this is CoNLL-U"
    )
