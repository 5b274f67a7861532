"""From documents to token files, and back to a training loop."""
