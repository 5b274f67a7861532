"""What users call. `tokenizer.Tokenizer` is one class, which holds a `state.TokenizerState`."""
