"""How a recording in tests/originals is set up and asked, of the original and of piecework alike.

The originals' interpreters import this too, and they have none of the tests' libraries.
"""

import copy
import hashlib
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "originals"


def vocabulary(family, size, scratch):
    """Return the folder of a family's "large" or "small" vocabulary."""
    from support import models, small

    return models.folder(family) if size == "large" else small.write(scratch, family)


def digest(folder):
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.iterdir()))).hexdigest()


def set_up(kind, folder, setup):
    setup = copy.deepcopy(setup)  # The originals change the lists that they are given.
    tokenizer = kind.from_pretrained(str(folder), **setup.get("options", {}))
    for method, argument in setup.get("changes", []):
        getattr(tokenizer, method)(argument)
    return tokenizer


def sizes(tokenizer):
    return {
        "length": len(tokenizer),
        "added": tokenizer.get_added_vocab(),
        "special_ids": sorted(tokenizer.all_special_ids),
    }


def ask(tokenizer, question):
    """Return the answers to a question about a text, a pair or some ids."""
    if "pair" in question:
        return {"ids": tokenizer(*question["pair"], **question["call"])["input_ids"]}
    if "text" in question:
        ids = tokenizer(question["text"])["input_ids"]
        answers = {"ids": ids, "tokens": tokenizer.tokenize(question["text"])}
    else:
        ids = question["ids"]
        answers = {"tokens": tokenizer.convert_ids_to_tokens(ids, skip_special_tokens=False)}
    return {
        **answers,
        "decoded": tokenizer.decode(ids),
        "bare": tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False),
    }
