"""Coverage-guided fuzzing of what reads files, states, texts and ids. `scripts/fuzz` runs it."""
