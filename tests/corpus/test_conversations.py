"""Conversations as people store them."""

import csv
import json

import numpy as np
import openpyxl
import pyarrow.feather
import pyarrow.parquet
import pytest
from support.chats import turns, write

from piecework import FileFormatError, LimitError, UsageError
from piecework.corpus import ReadOptions
from piecework.corpus.blocks import read_blocks
from piecework.corpus.conversations import (
    Conversation,
    conversation_in,
    for_conversations,
    pick_conversations,
)
from piecework.corpus.sources import find_sources

TALK = turns('Is it "far",\n远吗?', "It's {two} } {miles}.")
QUESTION, ANSWER = (message["content"] for message in TALK)
SYSTEM = {"role": "system", "content": "Be brief."}


def tool_talk(name, argument):
    call = {"type": "function", "function": {"name": name, "arguments": {argument: "Skerry"}}}
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}}
    return {
        "messages": [TALK[0], {"role": "assistant", "content": "", "tool_calls": [call]}],
        "tools": [{"type": "function", "function": {"name": name, "parameters": parameters}}],
    }


RECORDS = [tool_talk("tide", "bay"), {"messages": TALK, "tools": None}, tool_talk("depth", "place")]
WANTED = [Conversation(record["messages"], record["tools"], {}, frozenset()) for record in RECORDS]


def read(path, **options):
    """Return each record's conversation, or what is wrong with it."""
    options, outcomes = for_conversations(ReadOptions(**options)), []
    for block, _ in read_blocks(find_sources(path, None)[0], options):
        found, bad = pick_conversations(block(), options, "in")
        outcomes += [outcome for _, outcome in sorted([*found, *bad], key=lambda pair: pair[0])]
    return outcomes


def save_table(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table(list(zip(*rows[1:], strict=True)), rows[0]), path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    return path


@pytest.mark.parametrize(
    ("record", "messages", "context"),
    [
        ({"messages": TALK, "prompt": QUESTION, "score": float("nan")}, TALK, []),
        ({" Messages": [{"role": "User", "content": QUESTION, "name": None}, TALK[1]]}, TALK, []),
        (
            {"conversations": [{"from": "human", "value": QUESTION}, {"from": "gpt", "value": ANSWER}]},
            TALK,
            [],
        ),
        ({"conversation": {"from": ["human", "gpt"], "value": [QUESTION, ANSWER]}}, TALK, []),
        ({"messages": json.dumps(TALK), "tools": "[]"}, TALK, []),
        ({"messages": list(map(json.dumps, TALK))}, TALK, []),
        ({"messages": [TALK[0], TALK[1] | {"weight": 0}, TALK[0], TALK[1] | {"weight": 1}]}, TALK * 2, [1]),
        (
            {"prompt": [*TALK, TALK[0]], "completion": TALK[1:], "system": "Be brief."},
            [SYSTEM, *TALK * 2],
            range(4),
        ),
        ({"prompt": json.dumps(TALK[:1]), "completion": ANSWER}, TALK, [0]),
        ({"prompt": "[1]", "completion": '[{"role": "cook"}]'}, turns("[1]", '[{"role": "cook"}]'), [0]),
        ({"instruction": QUESTION, "input": "", "output": ANSWER}, TALK, []),
        (
            {"instruction": "Add", "input": "1 2", "output": "3", "history": [["a", "b"]]},
            turns("a", "b", "Add\n1 2", "3"),
            [],
        ),
    ],
)
def test_each_form(record, messages, context, tmp_path):
    wanted = Conversation(messages, None, {}, frozenset(context))
    assert read(write(tmp_path / "in.jsonl", [record])) == [wanted]
    assert conversation_in(json.dumps(record)) == wanted


def test_older_ways_to_call_a_tool():
    wanted = WANTED[0]._replace(messages=[*WANTED[0].messages, {"role": "tool", "content": "6"}])
    function, tools = wanted.messages[1]["tool_calls"][0]["function"], [wanted.tools[0]["function"]]
    said = [("human", QUESTION), ("function_call", json.dumps(function)), ("observation", "6")]
    sharegpt = {
        "conversations": [{"from": who, "value": text} for who, text in said],
        "tools": json.dumps(tools),
    }
    calling = {"role": "assistant", "content": None, "function_call": function}
    openai = {"messages": [TALK[0], calling, {"role": "function", "content": "6"}], "functions": tools}
    assert conversation_in(json.dumps(sharegpt)) == conversation_in(json.dumps(openai)) == wanted


@pytest.mark.parametrize("name", ["in.csv", "in.tsv", "in.xlsx", "in.parquet"])
@pytest.mark.parametrize("spelled", [json.dumps, repr, lambda value: str(np.array(value))])
def test_cells_that_spell_out_lists(name, spelled, tmp_path):
    rows = [
        ["7", spelled(record["messages"]), record["tools"] and spelled(record["tools"])] for record in RECORDS
    ]
    assert read(save_table(tmp_path / name, [["id", "Messages", "tools"], *rows])) == WANTED


def test_arrow_gives_no_row_the_keys_of_another(tmp_path):
    table = pyarrow.Table.from_pylist(RECORDS)
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    pyarrow.feather.write_feather(table, tmp_path / "in.arrow")
    (tmp_path / "in.json").write_text(json.dumps(RECORDS, indent=1))
    assert (
        read(tmp_path / "in.parquet") == read(tmp_path / "in.arrow") == read(tmp_path / "in.json") == WANTED
    )
    with pytest.raises(LimitError):
        read(tmp_path / "in.arrow", max_document_size=20)


def test_what_datasets_saves(tmp_path):
    datasets = pytest.importorskip("datasets")
    message = {"role": datasets.Value("string"), "content": datasets.Json()}
    blocks = turns([{"type": "text", "text": "Hi"}], "Yes")
    features = datasets.Features({"messages": datasets.List(message)})
    datasets.Dataset.from_list([{"messages": TALK}, {"messages": blocks}], features).to_parquet(
        tmp_path / "a"
    )
    assert [found.messages for found in read(tmp_path / "a")] == [TALK, blocks]
    datasets.Dataset.from_list([{"messages": TALK}]).to_csv(tmp_path / "b.csv")
    assert read(tmp_path / "b.csv") == WANTED[1:2]


def test_fields_of_other_names(tmp_path):
    nested = write(tmp_path / "in.jsonl", [{"data": {"chosen": TALK}, "system": "Be brief."}])
    assert read(nested, field="data.chosen")[0].messages == [SYSTEM, *TALK]
    for name in "in.csv", "in.parquet":
        table = save_table(tmp_path / name, [["a", "q"], [ANSWER, QUESTION]])
        assert read(table, field=["q", "a"])[0].messages == read(table, column=[2, 1])[-1].messages == TALK
        with pytest.raises(FileFormatError, match=r"no field 'messages' \(found 'a', 'q'"):
            read(table)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "Hi"}, "no field 'messages' (found 'text'"),
        ({"messages": []}, "there are no messages"),
        ({"instruction": "Hi", "output": ""}, "there are no messages"),
        ({"instruction": "Add", "output": 3}, "'output' holds a number"),
        ({"instruction": "Add", "output": "3", "history": ["ab"]}, "not a list of pairs"),
        ({"messages": '[{"role": '}, "cannot be read as JSON"),
        ({"messages": "[" * 100_000}, "cannot be read as JSON"),
        ({"prompt": json.dumps(TALK)[:-9], "completion": "Yes"}, "the prompt cannot be read as JSON"),
        ({"prompt": '[{"role": "robot", "content": "Hi"}]', "completion": "Yes"}, "unknown role"),
        ({"messages": [1]}, "one is a number"),
        (
            {"messages": [TALK[0], {"role": "robot", "content": "Hi"}]},
            "message 2 has the unknown role 'robot'",
        ),
        ({"messages": [{"role": ["user"], "content": "Hi"}]}, "unknown role"),
        ({"messages": [{"content": "Hi"}]}, "message 1 has no role"),
        ({"messages": [{"role": "user", "text": "Hi"}]}, "message 1 has no content"),
        ({"messages": turns(7)}, "is a number, not a string"),
        ({"messages": turns([{"type": "image_url"}])}, "only text can be packed"),
        ({"messages": [TALK[0], TALK[1] | {"weight": 0.5}]}, "can only be 0 or 1"),
        ({"messages": TALK, "tools": 1}, "the tools must be a list"),
        ({"messages": TALK, "chat_template_kwargs": [1]}, "not an object"),
    ],
)
def test_a_bad_record(record, cause, tmp_path):
    first, bad = read(write(tmp_path / "in.jsonl", [{"messages": TALK}, record]))
    assert first.messages == TALK and cause in bad


def test_bytes_that_are_not_text(tmp_path):
    path = save_table(tmp_path / "in.parquet", [["prompt", "completion"], [b"\xff", "a"], [b"b", "c"]])
    bad, good = read(path)
    assert "not UTF-8" in bad and good.messages == turns("b", "c")


def test_plain_text_holds_no_conversations(save):
    with pytest.raises(UsageError, match="plain text"):
        read(save("in.txt", "Hi"))
