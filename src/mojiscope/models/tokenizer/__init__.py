"""The tokenizer: a BiLSTM over graphemes that finds tokens, words and sentences."""
