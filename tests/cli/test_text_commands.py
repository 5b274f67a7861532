"""encode, decode, count, chunk and cut."""

import json

import pytest
from support import models
from support.command_line import output, run
from support.texts import PROSE


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.jsonl"
    path.write_text("".join(json.dumps({"body": text}) + "\n" for text in PROSE))
    return path


def test_encode_takes_an_argument_or_all_of_standard_input(gpt2):
    assert output("encode", "-m", models.folder("gpt2"), "Hello, world") == "15496 11 995\n"
    printed = output("encode", "-m", models.folder("gpt2"), given="猫\r\n")
    assert [*map(int, printed.split())] == gpt2.encode("猫\r\n")


@pytest.mark.parametrize("spelling", ["false", "False"])
def test_family_and_settings_reach_the_tokenizer(spelling):
    model = ["-m", models.folder("roformer"), "--family", "roformer", "--set", f"do_lower_case={spelling}"]
    assert output("encode", *model, "--set", "unk_token=[MASK]", "A天") == "101 103 1921 102\n"


def test_special_tokens_can_be_left_out():
    model = ["-m", models.folder("bert-chinese")]
    assert output("encode", *model, "--no-special-tokens", "天") == "1921\n"
    assert output("decode", *model, 101, 1921, 102) == "[CLS] 天 [SEP]\n"
    assert output("decode", *model, "--no-special-tokens", given="[101, 1921,\n102]") == "天\n"


def test_decode_names_a_bad_id():
    status, _, messages = run("decode", "-m", models.folder("gpt2"), "1", "2.5")
    assert (status, messages) == (2, "Error: Id 2 is not a whole number: '2.5'.\n")


def test_count_compares_models(corpus, gpt2, roformer):
    both = [
        "-m",
        models.folder("gpt2"),
        "-m",
        models.folder("roformer"),
        "--family=auto",
        "--family=roformer",
    ]
    header, *rows = map(str.split, output("count", *both, corpus, "--field", "body").splitlines())
    assert header[0] == "tokens"
    assert [[*map(int, row[:3])] for row in rows] == [
        [sum(map(tokenizer.count, PROSE)), len(PROSE), len("".join(PROSE))] for tokenizer in (gpt2, roformer)
    ]


def test_count_as_json():
    printed = output(
        "count", "-m", models.folder("bert-chinese"), "--json", "--special-tokens", "-", given="天气"
    )
    assert json.loads(printed)["tokens"] == 4


def test_chunk_says_where_each_chunk_is_from(corpus, gpt2):
    printed = output(
        "chunk", "-m", models.folder("gpt2"), corpus, "--field=body", "--max-tokens=12", "--overlap=3"
    )
    assert [*map(json.loads, printed.splitlines())] == [
        {"source": str(corpus), "line": line, "index": index, **chunk._asdict()}
        for line, text in enumerate(PROSE, 1)
        for index, chunk in enumerate(gpt2.chunks(text, 12, 3))
    ]


def test_chunk_leaves_room_for_a_prefix_in_the_default_budget(tmp_path):
    (tmp_path / "long.txt").write_text("word " * 300)
    arguments = "chunk", "-m", models.folder("bert-uncased"), tmp_path / "long.txt", "--prefix=passage: "
    assert [json.loads(line)["n_tokens"] for line in output(*arguments).splitlines()] == [252, 48]
    status, _, messages = run(*arguments, "--max-tokens=4")
    assert status == 2
    assert "leaves no room" in messages and "long.txt" not in messages


def test_chunk_names_a_document_that_cannot_fit(corpus):
    status, _, messages = run("chunk", "-m", models.folder("gpt2"), corpus, "--field=body", "--max-tokens=1")
    assert status == 2
    assert "corpus.jsonl, line " in messages


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ([], "杭研 清华大学 a"),
        (["--no-hmm", "--delimiter", "/"], "杭/研/清华大学/a"),
        (["--mode", "search"], "杭研 清华 华大 大学 清华大学 a"),
        (["--mode", "full"], "杭 研 清华 清华大学 华大 大学 a"),
        (["--json"], r'["杭研", "清华大学", "\u2028", "a"]'),
    ],
)
def test_cut(options, printed):
    assert output("cut", *options, "杭研清华大学\u2028a") == printed + "\n"


def test_cut_with_the_users_files(tmp_path):
    (tmp_path / "dict.txt").write_text("子茶 5\n", encoding="utf-8")
    (tmp_path / "words.txt").write_text("壶很\n", encoding="utf-8")
    files = ["--dictionary", tmp_path / "dict.txt", "--user-dict", tmp_path / "words.txt"]
    assert output("cut", *files, "量子茶壶很贵") == "量 子茶 壶很 贵\n"
