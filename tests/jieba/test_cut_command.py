"""`piecework cut` on files, with tags and with keywords."""

import json

import pytest
from support.command_line import output, run

from piecework.jieba import analyse

ARTICLE = "北京的茶壶很贵。\n上海的茶壶也很贵。"


def test_a_text_file_gives_a_line_for_each_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("我们 学习\r\n\r\n你好".encode("gbk"))
    arguments = "cut", "--file", tmp_path / "a.txt", "--encoding", "gbk"
    assert output(*arguments).splitlines() == ["我们 学习", "", "你好"]
    assert output(*arguments, "--pos", "--threads", 2).splitlines() == ["我们/r 学习/v", "", "你好/l"]


def test_json_and_keywords_give_a_line_for_each_document(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({"body": text}) + "\n" for text in (ARTICLE, "你好"))
    )
    arguments = "cut", "--file", tmp_path / "a.jsonl", "--field", "body"
    assert output(*arguments, "--keywords", 2).splitlines() == [
        " ".join(analyse.extract_tags(ARTICLE, 2)),
        "你好",
    ]
    first, second = map(json.loads, output(*arguments, "--pos", "--json").splitlines())
    assert ("".join(word for word, _ in first), second) == (ARTICLE, [["你好", "l"]])


def test_user_words_reach_tags_and_keywords(tmp_path):
    (tmp_path / "words.csv").write_text("马可·波罗,20,NR\n", encoding="utf-8")
    arguments = "cut", "马可·波罗的", "--user-dict", tmp_path / "words.csv"
    assert output(*arguments, "--pos").split() == ["马可·波罗/nr", "的/uj"]
    assert output(*arguments, "--keywords", 5).split() == ["马可·波罗"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--file a.txt", "not both"),
        ("--encoding gbk", "need --file"),
        ("--pos --mode full", "only one of"),
        ("--keywords 3 --no-hmm", "always uses the HMM"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(arguments, cause):
    status, printed, messages = run("cut", "我们", *arguments.split())
    assert (status, printed) == (2, "") and cause in messages
