"""The default tagger and translator as one would write them in plain PyTorch, for training only."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class SymbolEmbedding(nn.Embedding):
    """Assigns ids to symbols in order of occurrence. 0 is padding."""

    def __init__(self, symbol_count: int, embedding_size: int) -> None:
        super().__init__(symbol_count + 2, embedding_size)
        self.ids = defaultdict(count(1).__next__)

    def encode(self, sequences: Sequence[Iterable[str]]) -> Tensor:
        """Return the padded ids (sequence_count, max_length) of `sequences`."""
        rows = [[self.ids[symbol] for symbol in sequence] for sequence in sequences]
        width = max(map(len, rows))
        return torch.tensor([row + [0] * (width - len(row)) for row in rows]).to(self.weight.device)


def _run_lstm(lstm: nn.LSTM, inputs: Tensor, sequences: Sequence) -> tuple[Tensor, list[Tensor]]:
    """Return the padded outputs, and the top layer's final hidden states and cells."""
    lengths = list(map(len, sequences))
    packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
    outputs, final_states = lstm(packed)
    padded_outputs, _ = pad_packed_sequence(outputs, batch_first=True)
    return padded_outputs, [torch.cat([*state[-2:]], 1) for state in final_states]


class Tagger(nn.Module):
    """Word embeddings and a character BiLSTM, under a sentence BiLSTM."""

    def __init__(self, settings, vocabulary) -> None:
        super().__init__()
        self.words = SymbolEmbedding(len(vocabulary.words), settings.word_size)
        self.characters = SymbolEmbedding(len(vocabulary.characters), settings.char_size)
        self.char_lstm = nn.LSTM(settings.char_size, settings.char_hidden_size, bidirectional=True)
        input_size = settings.word_size + 2 * settings.char_hidden_size
        self.word_lstm = nn.LSTM(input_size, settings.hidden_size, bidirectional=True)
        self.tags = SymbolEmbedding(len(vocabulary.labels["tags"]), 2 * settings.hidden_size)

    def forward(self, batch) -> Tensor:
        sentences = [text.tokens for text, _ in batch]
        words = [word for sentence in sentences for word in sentence]
        word_ids = self.words.encode(sentences)
        characters = self.characters(self.characters.encode(words))
        _, (spellings, _) = _run_lstm(self.char_lstm, characters, words)
        padded_spellings = spellings.new_zeros(*word_ids.shape, spellings.shape[1])
        padded_spellings = padded_spellings.masked_scatter((word_ids > 0)[..., None], spellings)
        inputs = dropout(torch.cat([self.words(word_ids), padded_spellings], 2))
        states, _ = _run_lstm(self.word_lstm, inputs, sentences)
        tag_ids = self.tags.encode([target.labels["tags"] for _, target in batch])
        return cross_entropy((dropout(states) @ self.tags.weight.T).mT, tag_ids, ignore_index=0)


class Translator(nn.Module):
    """A BiLSTM encoder, and an LSTM decoder with attention and input feeding."""

    def __init__(self, settings, vocabulary) -> None:
        super().__init__()
        size = settings.hidden_size
        self.source = SymbolEmbedding(len(vocabulary.characters), size)
        self.target = SymbolEmbedding(len(vocabulary.labels["target"]), size)
        self.encoder = nn.LSTM(size, size // 2, settings.encoder_layers, bidirectional=True)
        self.cell = nn.LSTMCell(2 * size, size)
        self.query = nn.Linear(size, size, bias=False)
        self.combine = nn.Linear(2 * size, size, bias=False)

    def forward(self, batch) -> Tensor:
        sentences = [text.tokens for text, _ in batch]
        source_ids = self.source.encode(sentences)
        target_ids = self.target.encode([f"\n{target.text}\n" for _, target in batch])
        memory, state = _run_lstm(self.encoder, self.source(source_ids), sentences)
        is_padding = (source_ids == 0)[:, None]
        outputs = [torch.zeros_like(state[0])]
        for embedding in self.target(target_ids[:, :-1]).unbind(1):
            state = self.cell(torch.cat([embedding, outputs[-1]], 1), tuple(state))
            hidden = state[0]
            scores = (self.query(hidden)[:, None] @ memory.mT).masked_fill(is_padding, -torch.inf)
            context = (scores.softmax(2) @ memory)[:, 0]
            outputs.append(dropout(self.combine(torch.cat([context, hidden], 1)).tanh(), 0.1))
        logits = torch.cat(outputs[1:]) @ self.target.weight.T
        gold_ids = target_ids[:, 1:].T.flatten()
        return cross_entropy(logits, gold_ids, ignore_index=0, label_smoothing=0.1)
