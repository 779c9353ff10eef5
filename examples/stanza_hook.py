"""Train Stanza's tagger, and probe its character model through a hook.

    pip install stanza
    python examples/stanza_hook.py TRAIN.conllu DEV.conllu TEST.conllu

Stanza makes its character input itself, so `module=` names the submodule that reads it.
"""

import sys
from tempfile import TemporaryDirectory

from stanza import Document
from stanza.models import tagger
from stanza.models.pos.data import Dataset

import mojiscope

train, dev, test = sys.argv[1:]
small = (
    "--lang xx --shorthand xx_example --no_pretrain --cpu --hidden_dim 100 --char_hidden_dim 100 "
    "--deep_biaff_hidden_dim 50 --composite_deep_biaff_hidden_dim 20 "
    "--batch_size 16 --max_steps 400 --eval_interval 400"
)
with TemporaryDirectory() as folder:
    files = ["--train_file", train, "--eval_file", dev, "--save_dir", folder]
    trainer, _ = tagger.train(tagger.parse_args([*small.split(), *files]))


def tag(sentences):
    document = Document([[{"text": word} for word in words] for words in sentences])
    data = Dataset(document, trainer.args, None, vocab=trainer.vocab, evaluation=True)
    batches = data.to_loader(batch_size=1)
    return [[upos for upos, *_ in words] for batch in batches for words in trainer.predict(batch)]


characters = trainer.model.charmodel
probes = ["unseen", "swap", "mean"]
print(mojiscope.influence(tag, test, task="tagger", train=train, module=characters, probes=probes))
