"""`pack` with `chat=True`."""

import json
import random
from itertools import groupby, pairwise

import numpy as np
import pyarrow.parquet
import pytest
from support import chats
from support.chats import turns, write
from support.corpora import contents

from piecework import FileFormatError, PieceworkError, TokenDataset, UsageError, pack
from piecework.packing import best_fit, processes, thread_runner
from piecework.packing.conversations import ConversationEncoder
from piecework.packing.token_rows import IDS, TokenRows

CHATS = chats.many(300)
TALK = turns("Where?", "North.", "Far?", "No.")
CALL = {"type": "function", "function": {"name": "tide", "arguments": '{"bay": "Skerry"}'}}
CALLING = [TALK[0], {"role": "assistant", "content": None, "tool_calls": [CALL]}]


@pytest.fixture(scope="module")
def tok():
    return chats.tokenizer()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("chats") / "in.jsonl", ({"messages": chat} for chat in CHATS))


@pytest.fixture(scope="module")
def wanted(tok):
    """The ids and labels of `CHATS`, by the way that takes no short cut."""
    rows = (tok.apply_chat_template(chat, return_assistant_tokens_mask=True) for chat in CHATS)
    return [(row[IDS], np.where(row["assistant_masks"], row[IDS], -100).tolist()) for row in rows]


@pytest.fixture
def learnt(tok, tmp_path):
    """learnt(record, **options) is the runs of text that count toward the loss."""

    def runs(record, tokenizer=tok, **options):
        path = write(tmp_path / "in.jsonl", [{"messages": TALK}, record])
        pack(tokenizer, path, tmp_path / "out", chat=True, overwrite=True, **options)
        labels = TokenDataset(tmp_path / "out")[1]["labels"].tolist()
        return [tok.decode(list(run)) for is_on, run in groupby(labels, lambda label: label >= 0) if is_on]

    return runs


def examples_in(manifest, folder, split="train"):
    """Return each conversation's ids and labels, as a trainer would tell them apart."""
    found = []
    if manifest.settings.format == "parquet":
        paths = [folder / shard.files[0].name for shard in manifest.splits[split]]
        for row in pyarrow.parquet.read_table(paths).to_pylist():
            bounds = np.cumsum([0, *row["seq_lengths"]])
            assert bounds[-1] == len(row[IDS]) <= manifest.settings.max_length
            found += [(row[IDS][start:end], row["labels"][start:end]) for start, end in pairwise(bounds)]
        return found
    for row in TokenDataset(folder / "out", split):
        assert len(row[IDS]) == (manifest.settings.row_length or len(row[IDS]))
        cuts = np.flatnonzero(row["position_ids"] == 0)[1:]
        for ids, labels, positions in zip(*(np.split(column, cuts) for column in row.values()), strict=True):
            assert positions.tolist() == list(range(len(ids)))
            if set(ids) == {manifest.settings.pad}:
                assert set(labels) == {-100}
            else:
                found.append((ids.tolist(), labels.tolist()))
    return found


@pytest.mark.parametrize("format", ["megatron", "bin", "npy", "parquet"])
def test_each_format_holds_every_conversation_whole(format, tok, data, wanted, tmp_path, small_steps):
    manifest = pack(tok, data, tmp_path / "a/out", chat=True, format=format, shard_size=10_000)
    assert examples_in(manifest, tmp_path / "a") == wanted
    assert manifest.learnt_tokens == sum(label >= 0 for _, labels in wanted for label in labels)

    layout = {"row_length": 256, "shuffle": True, "validation": 0.2, "shard_size": 10_000}
    manifest = pack(tok, data, tmp_path / "b/out", chat=True, format=format, **layout)
    train, held_out = (examples_in(manifest, tmp_path / "b", split) for split in manifest.splits)
    assert sorted(train + held_out) == sorted(wanted) and len(held_out) > 30
    assert (manifest.tokens, manifest.dropped_tokens) == (sum(len(ids) for ids, _ in wanted), 0)


@pytest.mark.parametrize(
    ("record", "loss", "runs"),
    [
        ({"messages": TALK}, None, ["North.<|close|>", "No.<|close|>"]),
        ({"messages": TALK}, "last", ["No.<|close|>"]),
        ({"messages": TALK[:3]}, "last", ["North.<|close|>"]),
        ({"messages": TALK[:1]}, "all", ["user\nWhere?<|close|>"]),
        ({"prompt": TALK[:3], "completion": TALK[3:]}, None, ["No.<|close|>"]),
        ({"messages": [*TALK[:3], TALK[3] | {"weight": 0}]}, None, ["North.<|close|>"]),
        ({"messages": turns("Hi", [{"type": "text", "text": "Yes"}])}, None, ["Yes<|close|>"]),
        (
            {"messages": CALLING},
            None,
            ['<call>{"name": "tide", "arguments": {"bay": "Skerry"}}</call><|close|>'],
        ),
    ],
)
def test_what_is_learnt(record, loss, runs, learnt):
    assert learnt(record, loss=loss) == runs


def test_a_template_gets_the_form_that_it_needs(learnt):
    wants_json = chats.tokenizer(chats.TEMPLATE.replace("| tojson }}</", ".name + c.function.arguments }}</"))
    assert learnt({"messages": CALLING}, wants_json) == ['<call>tide{"bay": "Skerry"}</call><|close|>']
    ends = chats.tokenizer(chats.TEMPLATE.replace("m.content", "m.content ~ end"))
    assert learnt({"messages": TALK[:2], "chat_template_kwargs": {"end": "!"}}, ends) == ["North.!<|close|>"]


@pytest.mark.parametrize(
    ("record", "old", "new", "cause"),
    [
        ({"messages": TALK[:1]}, "", "", "nothing to learn"),
        ({"messages": turns("Hi", " ")}, "", "", "nothing to learn"),
        ({"messages": turns("Hi", "word " * 2000)}, "", "", "and only 1,024 fit"),
        (
            {"messages": TALK, "system": "No"},
            "in messages",
            "in messages if m.role != 'system'",
            "out message 1",
        ),
        ({"messages": turns("Hi", "No", "Hi", "No") * 2}, "in messages", "in messages[-4:]", "out message 1"),
        (
            {"messages": turns("secret", "No")},
            "m.content",
            "m.content if 'secret' not in m.content",
            "out message 1",
        ),
        ({"messages": CALLING}, "m.tool_calls", "[]", "leaves out a tool call of message 2"),
        ({"messages": TALK, "tools": [{"name": "tide"}]}, "if tools", "if false", "leaves out the tools"),
        (
            {"messages": TALK * 2},
            "m.content",
            "raise_exception('Enough.') if messages[4] else m.content",
            "Enough",
        ),
    ],
)
def test_a_conversation_that_cannot_be_learnt(record, old, new, cause, learnt, tmp_path):
    tokenizer = chats.tokenizer(chats.TEMPLATE.replace(old, new))
    with pytest.raises(FileFormatError, match=f"in.jsonl, line 2: .*{cause}"):
        learnt(record, tokenizer)
    manifest = pack(tokenizer, tmp_path / "in.jsonl", tmp_path / "out", chat=True, on_error="skip")
    assert (manifest.documents, json.loads((tmp_path / "out.skipped.jsonl").read_text())["line"]) == (1, 2)


def test_truncation_keeps_the_start_if_something_is_learnt_there(tok, data, wanted, tmp_path):
    options = {"format": "parquet", "row_length": 11, "too_long": "truncate", "on_error": "skip"}
    path = write(tmp_path / "late.jsonl", [{"messages": turns("word " * 20, "No")}])
    manifest = pack(tok, [path, data], tmp_path / "out", chat=True, **options)
    assert sorted(examples_in(manifest, tmp_path)) == sorted(
        (ids[:11], labels[:11]) for ids, labels in wanted
    )
    assert (manifest.truncated, manifest.skipped) == (sum(len(ids) > 11 for ids, _ in wanted), 1)


def test_rows_are_full_however_the_conversations_arrive(monkeypatch):
    class Rows(list):
        write = list.append

        def finish(self):
            pass

    def packed(step):
        sink, rest = Rows(), TokenRows({IDS: np.repeat(np.arange(len(lengths)), lengths)}, lengths)
        packer = best_fit.BestFit(sink, 512, None)
        while len(rest.lengths):
            taken, rest = rest.cut(step)
            packer.write(taken)
        packer.finish()
        assert max(len(rows.ids) for rows in sink) < 41_000
        return TokenRows.join(sink)

    monkeypatch.setattr(best_fit, "WINDOW_TOKENS", 40_000)
    lengths = np.array(random.Random(0).choices(range(10, 300), k=5000))
    rows = packed(7)
    assert np.array_equal(rows.ids, packed(5000).ids) and np.array_equal(np.bincount(rows.ids), lengths)
    assert rows.lengths.max() == 512 and rows.lengths.mean() > 0.99 * 512


def test_processes_write_the_same_bytes(tok, data, tmp_path, small_steps, monkeypatch, caplog):
    table = pyarrow.Table.from_pylist([{"messages": chat} for chat in CHATS[:50]])
    pyarrow.parquet.write_table(table, tmp_path / "more.parquet")
    inputs, layout = [data, tmp_path / "more.parquet"], {"chat": True, "row_length": 256}
    pack(tok, inputs, tmp_path / "one/out", threads=1, **layout)
    monkeypatch.setattr(thread_runner, "LEAST_FOR_PROCESSES", 0)

    ask = processes._ask
    with monkeypatch.context() as patch, pytest.raises(PieceworkError, match="worker process died"):
        patch.setattr(processes, "_ask", lambda to, what: (what[0] is tok or to.kill(), ask(to, what))[1])
        pack(tok, inputs, tmp_path / "two/out", threads=2, **layout)
    pack(tok, inputs, tmp_path / "two/out", threads=2, **layout)
    assert "one core" not in caplog.text

    monkeypatch.setattr(processes, "_PROGRAM", "pass")
    pack(tok, inputs, tmp_path / "none/out", threads=2, **layout)
    assert "one core" in caplog.text
    assert contents(tmp_path / "one") == contents(tmp_path / "two") == contents(tmp_path / "none")


@pytest.mark.parametrize("change", [{}, {"loss": "last"}, {"tokenizer": "Now: " + chats.TEMPLATE}])
def test_resuming_keeps_only_work_that_still_holds(change, tok, data, tmp_path, small_steps, monkeypatch):
    encode, calls = ConversationEncoder.encode, []

    def encode_until_stopped(*call):
        calls.append(1)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return encode(*call)

    monkeypatch.setattr(ConversationEncoder, "encode", encode_until_stopped)
    job = {"tokenizer": tok, "inputs": data, "chat": True, "row_length": 256, "shuffle": True, "threads": 1}
    with pytest.raises(KeyboardInterrupt):
        pack(**job, output=tmp_path / "resumed/out")
    job |= {"tokenizer": chats.tokenizer(change["tokenizer"])} if "tokenizer" in change else change
    counts = [len(calls)]
    for name in "resumed", "whole":
        pack(**job, output=tmp_path / name / "out")
        counts.append(len(calls))
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
    resumed, whole = np.diff(counts)
    assert resumed == whole if change else resumed <= whole - 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "last"}, "Pass --chat"),
        ({"chat": True, "loss": "user"}, "loss must be one of"),
        ({"chat": True, "eod": True}, "Leave out --eod"),
        ({"chat": True, "field": ["a", "b", "c"]}, "or two"),
    ],
)
def test_a_wrong_call(options, message, tok, data, tmp_path):
    with pytest.raises(UsageError, match=message):
        pack(tok, data, tmp_path / "out", **options)


def test_a_missing_or_faulty_template_is_no_records_fault(gpt2, data, tmp_path):
    for tokenizer in gpt2, chats.tokenizer("{% if"):
        with pytest.raises(UsageError, match="chat template"):
            pack(tokenizer, data, tmp_path / "out", chat=True, on_error="skip")


def test_a_dataset_neither_cuts_conversations_nor_trusts_a_damaged_mask(tok, data, tmp_path):
    manifest = pack(tok, data, tmp_path / "out", chat=True, format="bin")
    with pytest.raises(UsageError, match="would cut"):
        TokenDataset(tmp_path / "out", length=8)
    for size in manifest.tokens, 5:
        (tmp_path / "out.mask").write_bytes(bytes(size))
        with pytest.raises(FileFormatError, match="damaged"):
            TokenDataset(tmp_path / "out")[0]
