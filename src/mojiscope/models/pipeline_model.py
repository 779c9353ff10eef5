"""The network of a pipeline: a token model, and a tokenizer that trains on the same batches."""

from collections.abc import Mapping

import torch

from mojiscope.data.batch import Batch
from mojiscope.models.heads.head import Head, HeadOutput
from mojiscope.models.network import LossTerms
from mojiscope.models.token_model import SentenceEncoder, TokenModel
from mojiscope.models.tokenizer.network import BoundaryNetwork
from mojiscope.ops.random_state import StepRandomState
from mojiscope.settings.token_model import TokenModelSettings

BOUNDARIES = "boundaries"
"""The key of the `BoundaryExamples` in `Batch.targets`."""


class PipelineModel(TokenModel):
    """`tokenizer` shares no weights with `encoder`, which does not run if there are no `heads`."""

    def __init__(
        self,
        encoder: SentenceEncoder,
        heads: Mapping[str, Head],
        prediction_batch_tokens: int,
        tokenizer: BoundaryNetwork,
    ) -> None:
        super().__init__(encoder, heads, prediction_batch_tokens)
        self.tokenizer = tokenizer

    def compute_loss_terms(self, batch: Batch, random_state: StepRandomState) -> LossTerms:
        boundary_terms = self.tokenizer.compute_loss_terms(batch.targets[BOUNDARIES], random_state)
        if not self.heads:
            return boundary_terms
        word_terms = super().compute_loss_terms(batch, random_state)
        return LossTerms(
            torch.cat([word_terms.values, boundary_terms.values]),
            torch.cat([word_terms.sentence_indices, boundary_terms.sentence_indices]),
        )

    def predict(self, batch: Batch, settings: TokenModelSettings) -> list[HeadOutput]:
        return super().predict(batch, settings) if self.heads else []
