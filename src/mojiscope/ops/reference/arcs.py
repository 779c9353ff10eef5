"""Arc scoring in PyTorch operations, one sentence at a time."""

import torch
from torch import Tensor, nn

from mojiscope.ops.layout import SequenceLayout


def score_arcs(
    queries: Tensor,
    keys: Tensor,
    bucket_scores: Tensor,
    distance_buckets: Tensor,
    layout: SequenceLayout,
) -> Tensor:
    """Compute `ops.score_arcs`."""
    lengths = layout.packed.lengths.tolist()
    max_length = layout.get_max_length()
    max_distance = len(distance_buckets) // 2
    positions = torch.arange(max(lengths), device=queries.device)
    distances = (positions - positions[:, None]).clamp(-max_distance, max_distance)
    buckets = distance_buckets[max_distance + distances]

    blocks = []
    sentences = [tensor.split(lengths) for tensor in (queries, keys[:-1], bucket_scores)]
    for length, query, key, bucket_score in zip(lengths, *sentences, strict=True):
        word_scores = query @ key.T + bucket_score.gather(1, buckets[:length, :length])
        blocks.append(nn.functional.pad(word_scores, (0, max_length - length), value=-torch.inf))
    root_scores = queries @ keys[-1] + bucket_scores[:, -1]
    return torch.cat([root_scores[:, None], torch.cat(blocks)], 1)
