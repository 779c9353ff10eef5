"""Adapters that make an external model a probe target: a function, or a hooked PyTorch module."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

lazy import torch
lazy from torch.nn.utils.rnn import PackedSequence

from mojiscope.corpora.examples import Example, Text
from mojiscope.data.vocabulary import Vocabulary
from mojiscope.errors import UserError
from mojiscope.metrics.breakdown import Breakdown
from mojiscope.metrics.metric import SentenceStatistics
from mojiscope.settings.base import ChannelKind, Settings
from mojiscope.tasks.task import Task


@dataclass
class FunctionAdapter:
    """A function of (words, spellings): whole words come from one, characters from the other."""

    has_vectors: ClassVar[bool] = False

    function: Callable[..., Any]
    task: Task[Any, Any]
    settings: Settings
    vocabulary: Vocabulary

    @property
    def channels(self) -> dict[str, ChannelKind]:
        return {"word": "lookup", "chars": "spelling"}

    @property
    def breakdowns(self) -> Mapping[str, Breakdown[Any]]:
        return self.task.get_breakdowns(self.settings)

    @property
    def word_counts(self) -> Mapping[str, int]:
        return self.vocabulary.words

    def encode(self, texts: Sequence[Text]) -> Sequence[Text]:
        return texts

    def encode_channel(
        self, encoded: Sequence[Text], channel: str, texts: Sequence[Text]
    ) -> Sequence[Text]:
        return texts

    def predict_encoded(self, texts: Sequence[Text]) -> list[Any]:
        words = [list(text.get_channel("word")) for text in texts]
        spellings = [list(text.get_channel("chars")) for text in texts]
        return self._parse_results(self.function(words, spellings), texts)

    def score_references(
        self, examples: Sequence[Example[Any]], predictions: list[Any]
    ) -> list[Any]:
        return predictions  # a function gives no probabilities

    def compute_metrics(
        self, gold: Sequence[Any], system: Sequence[Any]
    ) -> Iterator[SentenceStatistics]:
        return self.task.compute_metrics(gold, system, self.settings)

    def ablate_with_mean(self, channel: str, texts: Sequence[Text]) -> Any:
        raise UserError(
            "The probe mean needs vectors. Name the character submodule with `module=`."
        )

    def _parse_results(self, results: Any, texts: Sequence[Text]) -> list[Any]:
        """Convert the `results` that the function returned for `texts` to predictions."""
        result_list = list(results) if hasattr(results, "__iter__") else []
        if len(result_list) != len(texts):
            raise UserError(
                f"The function returned {len(result_list)} answers for {len(texts)} sentences."
            )
        return [
            self.task.parse_prediction(result, text, self.settings)
            for result, text in zip(result_list, texts, strict=True)
        ]


@dataclass
class ModuleHookAdapter(FunctionAdapter):
    """A function of sentences, and the submodule that makes a vector of each word's characters.

    To give that submodule other spellings, the model reads them once while the submodule's output
    is recorded, and then reads the true words while the recording is replayed. Sentences go one at
    a time, so neither padding nor the model's own sorting can misalign the two.
    """

    has_vectors: ClassVar[bool] = True

    module: torch.nn.Module
    _mean_vector: torch.Tensor | None = None

    @property
    def channels(self) -> dict[str, ChannelKind]:
        return {"chars": "spelling"}

    def predict_encoded(self, texts: Sequence[Text]) -> list[Any]:
        predictions = []
        for text in texts:
            predictions += self._parse_results(self._predict_sentence(text), [text])
        return predictions

    @contextmanager
    def ablate_with_mean(self, channel: str, texts: Sequence[Text]) -> Iterator[None]:
        outputs = [*self._record_outputs(text.tokens) for text in texts]
        word_vectors = [_get_vectors(output).flatten(0, -2) for output in outputs]
        self._mean_vector = torch.cat(word_vectors).mean(0)
        try:
            yield
        finally:
            self._mean_vector = None

    def _predict_sentence(self, text: Text) -> Any:
        mean = self._mean_vector
        if mean is not None:
            return self._call_with_hook(text.tokens, lambda output: _replace_vectors(output, mean))
        if "chars" not in text.channels:
            return self._call_with_hook(text.tokens, lambda output: output)
        recorded = self._record_outputs(text.get_channel("chars"))

        def replay_output(output: Any) -> Any:
            if not recorded or _get_vectors(recorded[0]).shape != _get_vectors(output).shape:
                raise UserError(
                    "The submodule's output changes shape with the spellings. Name one that gives "
                    "one vector a word."
                )
            return recorded.pop(0)

        return self._call_with_hook(text.tokens, replay_output)

    def _record_outputs(self, words: Sequence[str]) -> list[Any]:
        """Run the function on `words`, and return a copy of each output of the submodule."""
        outputs: list[Any] = []

        def record_output(output: Any) -> None:
            outputs.append(_replace_vectors(output, _get_vectors(output)))

        self._call_with_hook(words, record_output)
        if not outputs:
            raise UserError("The function never called that submodule, so it cannot be probed.")
        return outputs

    def _call_with_hook(self, words: Sequence[str], hook: Callable[[Any], Any]) -> Any:
        """Run the function on `words`, with `hook` applied to each output of the submodule."""
        handle = self.module.register_forward_hook(lambda module, inputs, output: hook(output))
        with torch.no_grad(), handle:
            results = self.function([list(words)])
            # A generator must be consumed while the hook is registered.
            return list(results) if hasattr(results, "__iter__") else results


def _get_vectors(output: Any) -> torch.Tensor:
    vectors = output.data if isinstance(output, PackedSequence) else output
    if not isinstance(vectors, torch.Tensor):
        raise UserError(
            f"The submodule returns a {type(output).__name__}, where a tensor is needed."
        )
    return vectors


def _replace_vectors(output: Any, vectors: torch.Tensor) -> Any:
    """Return a value of the type and shape of `output`, filled with a copy of `vectors`."""
    filled = vectors.expand_as(_get_vectors(output)).clone()
    return PackedSequence(filled, *output[1:]) if isinstance(output, PackedSequence) else filled
