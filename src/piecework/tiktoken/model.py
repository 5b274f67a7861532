"""Which encoding each of OpenAI's models has, as of tiktoken 0.14."""

from piecework.errors import UnknownIdError
from piecework.stored import public
from piecework.tiktoken.core import Encoding
from piecework.tiktoken.registry import get_encoding

__all__ = ["MODEL_PREFIX_TO_ENCODING", "MODEL_TO_ENCODING", "encoding_for_model", "encoding_name_for_model"]


def _by_model(**models: str) -> dict[str, str]:
    return {model: encoding for encoding, listed in models.items() for model in listed.split()}


MODEL_TO_ENCODING = _by_model(
    o200k_base="o1 o3 o4-mini gpt-5 gpt-4.1 gpt-4o",
    cl100k_base="""
        gpt-4 gpt-3.5-turbo gpt-3.5 gpt-35-turbo davinci-002 babbage-002
        text-embedding-ada-002 text-embedding-3-small text-embedding-3-large
    """,
    p50k_base="""
        text-davinci-003 text-davinci-002 code-davinci-002 code-davinci-001 code-cushman-002 code-cushman-001
        davinci-codex cushman-codex
    """,
    p50k_edit="text-davinci-edit-001 code-davinci-edit-001",
    r50k_base="""
        davinci text-davinci-001 text-similarity-davinci-001 text-search-davinci-doc-001
        curie text-curie-001 text-similarity-curie-001 text-search-curie-doc-001
        babbage text-babbage-001 text-similarity-babbage-001 text-search-babbage-doc-001
        ada text-ada-001 text-similarity-ada-001 text-search-ada-doc-001
        code-search-babbage-code-001 code-search-ada-code-001
    """,
    gpt2="gpt2 gpt-2",
)
MODEL_PREFIX_TO_ENCODING = _by_model(
    o200k_base="o1- o3- o4-mini- gpt-5 gpt-4.5- gpt-4.1- chatgpt-4o- gpt-4o- ft:gpt-4o",
    o200k_harmony="gpt-oss-",
    cl100k_base="gpt-4- gpt-3.5-turbo- gpt-35-turbo- ft:gpt-4 ft:gpt-3.5-turbo ft:davinci-002 ft:babbage-002",
)
"""The first that fits counts, so "ft:gpt-4o" stands before "ft:gpt-4"."""


@public("piecework.tiktoken")
def encoding_name_for_model(model_name: str) -> str:
    """Return the name of a model's encoding. An unknown model is a `KeyError`."""
    by_prefix = (name for prefix, name in MODEL_PREFIX_TO_ENCODING.items() if model_name.startswith(prefix))
    if name := MODEL_TO_ENCODING.get(model_name) or next(by_prefix, None):
        return name
    raise UnknownIdError(f"The encoding of the model {model_name} is not known. Name one with get_encoding.")


@public("piecework.tiktoken")
def encoding_for_model(model_name: str) -> Encoding:
    """Return the encoding of a model such as "gpt-4o". An unknown model is a `KeyError`."""
    return get_encoding(encoding_name_for_model(model_name))
