"""The plug-in that vLLM and SGLang load in each of their processes, whether or not it is wanted."""

import os


def plug_in() -> None:
    """Accelerate the server's tokenizers if `PIECEWORK_ACCELERATE` is on."""
    if os.environ.get("PIECEWORK_ACCELERATE", "").strip().lower() in ("1", "true", "yes", "on"):
        from piecework.integrations.transformers import accelerate_all

        accelerate_all()
