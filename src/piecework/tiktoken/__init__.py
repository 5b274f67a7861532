"""tiktoken's interface on piecework's engine: `from piecework import tiktoken`."""

from piecework.tiktoken.core import Encoding
from piecework.tiktoken.model import encoding_for_model, encoding_name_for_model
from piecework.tiktoken.registry import get_encoding, list_encoding_names

__all__ = ["Encoding", "encoding_for_model", "encoding_name_for_model", "get_encoding", "list_encoding_names"]
