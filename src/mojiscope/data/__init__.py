"""From examples to tensors: vocabularies, fields, encoded datasets, batches and splits."""
