"""Loading runs none of a model's code, unpickles none of its files, and opens no path that they name."""

import json
import pickle

from support import small
from support.engines import run_python

import piecework

FAMILIES = ("bert", "roformer", "pegasus", "gpt2", "roberta", "speech2text2", "yue2", "tiktoken")
PATH_ENTRIES = (
    *("vocab_file", "merges_file", "tokenizer_file", "special_tokens_map_file", "added_tokens_file"),
    *("vocab", "merges", "name_or_path", "_name_or_path", "gguf_file", "chat_template_file", "dictionary"),
    *("subfolder", "cache_dir", "encoding", "tokenizer_name"),
)
WATCHED_LOADS = """
import json, sys
events = []
kinds = tuple("open import compile pickle. os.listdir os.scandir os.system subprocess. socket.".split())
sys.addaudithook(lambda event, details: event.startswith(kinds) and events.append((event, details)))
import piecework
for folder, family in json.loads(sys.argv[1]):
    sys.path.insert(0, folder)
    tokenizer = piecework.load(folder, family, trust_remote_code=True)
    tokenizer.decode(tokenizer.encode("hello \\u4eca\\u5929"))
print(json.dumps([(event, ascii(details[0])[:500]) for event, details in events]))
"""


def hostile_folder(folder, family, outside):
    config = {
        **dict.fromkeys(PATH_ENTRIES, str(outside)),
        "auto_map": {"AutoTokenizer": ["bait.Tokenizer", "bait.Tokenizer"]},
        "tokenizer_class": "bait.Tokenizer",
        "fast_tokenizer_files": [str(outside)],
        "init_inputs": [str(outside)],
        "chat_template": [{"name": "../bait", "template": f"{{% include {str(outside)!r} %}}"}],
        "expected_vocab_size": len(small.RANKS),
        "pattern": r"\S+|\s",
    }
    small.write(folder, "yue2" if family == "tiktoken" else family, tokenizer_config=config, config=config)
    (folder / "bait.py").write_text("raise SystemExit('the code ran')")
    for name in ("bait.pkl", "bait.bin", "bait.cache"):
        (folder / name).write_bytes(pickle.dumps(print))
    return str(folder)


def test_only_the_usual_files_are_opened_and_nothing_is_run(tmp_path):
    outside = tmp_path / "bait.txt"
    outside.write_text("[UNK]\n")
    small.load(tmp_path / "plain", "gpt2").save_pretrained(tmp_path / "written")
    loads = [(hostile_folder(tmp_path / family, family, outside), family) for family in FAMILIES]
    loads.append((hostile_folder(tmp_path / "written", None, outside), None))

    events = json.loads(
        run_python("-c", WATCHED_LOADS, json.dumps(loads), PIECEWORK_CACHE=str(tmp_path / "cache"))
    )
    assert any(event == "open" and "tokenizer.json" in subject for event, subject in events)
    assert not [event for event in events if "bait" in event[1]]
    assert {event for event, _ in events} <= {"open", "import", "compile", "os.listdir", "os.scandir"}


def test_a_templates_name_is_no_path_to_save_to(tmp_path):
    loaded = piecework.load(hostile_folder(tmp_path / "model", "bert", tmp_path / "bait.txt"), "bert")
    loaded.save_pretrained(tmp_path / "saved/inner")
    assert not list((tmp_path / "saved").rglob("*bait*"))
