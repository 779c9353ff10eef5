"""A command for UDPipe, whose wheel has only a library. It runs in the peers' environment.

udpipe_peer.py train (tagger | parser | pipeline) TRAIN DEV MODEL
udpipe_peer.py predict (tagger | parser | pipeline) MODEL INPUT OUTPUT

The INPUT of a pipeline is raw text. That of the others is CoNLL-U.
"""

import sys
from pathlib import Path

from ufal import udpipe

UPOS_ONLY_OPTIONS = (
    "models=1;use_lemma=0;provide_lemma=0;use_xpostag=0;provide_xpostag=0;"
    "use_feats=0;provide_feats=0"
)
# The options of the tokenizer, the tagger and the parser. "" is the default; "none" omits the part.
TRAINING_OPTIONS = {
    "tagger": ("none", UPOS_ONLY_OPTIONS, "none"),
    "parser": ("none", UPOS_ONLY_OPTIONS, "embedding_feats=0"),
    "pipeline": ("", "", ""),
}


def read_sentences(path):
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(Path(path).read_text(encoding="utf-8"))
    sentences = udpipe.Sentences()
    sentence = udpipe.Sentence()
    while reader.nextSentence(sentence):
        sentences.append(sentence)
        sentence = udpipe.Sentence()
    return sentences


def train_model(task, train_path, dev_path, model_path):
    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train(
        "morphodita_parsito",
        read_sentences(train_path),
        read_sentences(dev_path),
        *TRAINING_OPTIONS[task],
        error,
    )
    if error.occurred():
        sys.exit(error.message)
    Path(model_path).write_bytes(model)


def predict_file(task, model_path, input_path, output_path):
    model = udpipe.Model.load(model_path)
    input_format = "tokenize" if task == "pipeline" else "conllu"
    tagger_options = udpipe.Pipeline.DEFAULT
    parser_options = udpipe.Pipeline.NONE if task == "tagger" else udpipe.Pipeline.DEFAULT
    pipeline = udpipe.Pipeline(model, input_format, tagger_options, parser_options, "conllu")
    output = pipeline.process(Path(input_path).read_text(encoding="utf-8"))
    Path(output_path).write_text(output, encoding="utf-8")


COMMANDS = {"train": train_model, "predict": predict_file}

if __name__ == "__main__":
    command_name, *arguments = sys.argv[1:]
    COMMANDS[command_name](*arguments)
