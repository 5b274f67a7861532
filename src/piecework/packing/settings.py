"""From a tokenizer and the arguments of `pack` to the settings that decide the output."""

import json
from typing import Any

import msgspec

from piecework.arguments import choice
from piecework.cache import digest
from piecework.corpus import ReadOptions
from piecework.corpus.options import Loss
from piecework.errors import InputTypeError, UnsupportedError, UsageError
from piecework.extras import require
from piecework.packing.manifest import OutputFormat, Settings, TooLong
from piecework.tokenizer.state import state_of
from piecework.tokenizer.tokenizer import Tokenizer

# Rank files and a bare tokenizer.json give their special tokens no roles.
_USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "</s>")


def settings_for(
    tokenizer: Tokenizer,
    reading: ReadOptions,
    eod: bool | str | None,
    add_special_tokens: bool,
    **options: Any,
) -> Settings:
    """Check the arguments. `options` are those that `Settings` holds as they are."""
    choice("format", options["format"], OutputFormat)
    if options["format"] == "parquet":
        require("pyarrow", "Writing Parquet", extra="corpus")
    if not isinstance(add_special_tokens, bool):
        raise InputTypeError(f"add_special_tokens must be True or False, not {add_special_tokens!r}.")
    if options["chat"]:
        if eod:
            raise UsageError("With --chat, the template ends each turn. Leave out --eod and --eod-token.")
        eod = add_special_tokens = False
        options |= _chat_settings(tokenizer, options)
    elif options["loss"] or options["too_long"]:
        raise UsageError("--loss and --too-long are for conversations. Pass --chat too.")
    engine = state_of(tokenizer).engine
    frame = engine.frame if add_special_tokens else ((), ())
    if frame is None:
        raise UnsupportedError("This model's template does not hold its text once. Pass --no-special-tokens.")
    if eod is None:
        eod = options["format"] in ("bin", "npy") or options["row_length"] is not None
    added = (entry.id + 1 for entry in engine.recipe.added_tokens)
    id_limit = max(
        [len(tokenizer), engine.vocab_table.id_limit, *added, *(id_ + 1 for id_ in sum(frame, ()))]
    )
    fields = vars(reading) | {
        "tokenizer_fingerprint": tokenizer.fingerprint,
        "vocabulary_size": id_limit,
        "dtype": "uint16" if id_limit <= 2**16 else "int32",
        "eod": _eod_id(tokenizer, eod),
        "ids_before": frame[0],
        "ids_after": frame[1],
        "field": reading.required[0] if len(reading.required) == 1 else reading.required,
        "column": reading.columns,
    }
    try:
        return msgspec.convert(fields | options, Settings)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).removesuffix("`").partition(" - at `$.")
        raise UsageError(f"{name} cannot be {(fields | options).get(name)!r}. {problem}.") from None


def _chat_settings(tokenizer: Tokenizer, options: dict[str, Any]) -> dict[str, Any]:
    from piecework.chat.sandbox import compiled  # Jinja takes a while to import

    loss = choice("loss", options["loss"] or "assistant", Loss)
    too_long, length = choice("too_long", options["too_long"] or "error", TooLong), options["row_length"]
    compiled(tokenizer.get_chat_template())  # or else every record would be blamed for the template
    limit = length or (tokenizer.model_max_length if tokenizer.model_max_length < 2**31 else None)
    if limit is None and too_long == "truncate":
        raise UsageError(
            "This model states no length to truncate to. Pass --row-length, or --set model_max_length=N."
        )
    pads = (id_ for id_ in (tokenizer.pad_token_id, tokenizer.eos_token_id, 0) if id_ is not None)
    style = tokenizer.chat_template, tokenizer.special_tokens_map
    protection = tokenizer.sanitize_control_tokens, tokenizer.chat_control_tokens
    return {
        "loss": loss,
        "too_long": too_long,
        "max_length": limit,
        "pad": next(pads) if length and options["format"] != "parquet" else None,
        "split_special_tokens": tokenizer.split_special_tokens,
        "template_fingerprint": digest(json.dumps([style, protection], sort_keys=True)),
    }


def _end_token(tokenizer: Tokenizer) -> str | None:
    special = {entry.content for entry in state_of(tokenizer).recipe.added_tokens if entry.special}
    usual = (token for token in _USUAL_END_TOKENS if token in special)
    return tokenizer.eos_token or tokenizer.sep_token or next(usual, None)


def _eod_id(tokenizer: Tokenizer, eod: bool | str) -> int | None:
    if not isinstance(eod, bool | str):
        raise InputTypeError(f"eod must be True, False or a token's text, not {eod!r}.")
    if eod is False:
        return None
    token = _end_token(tokenizer) if eod is True else eod
    if token is None:
        raise UsageError(
            "This tokenizer has no end token. Name one with --eod-token, or do without by --no-eod "
            "(in Python, eod=TOKEN or eod=False)."
        )
    number = tokenizer.convert_tokens_to_ids(token)
    if number is None or (number == tokenizer.unk_token_id and token != tokenizer.unk_token):
        raise UsageError(f"The end-of-document token {token!r} is not in the vocabulary.")
    return int(number)
