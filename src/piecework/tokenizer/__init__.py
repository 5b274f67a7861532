"""What users call. `tokenizer.Tokenizer` is assembled from one class a file."""
