"""`piecework show`."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from rich.cells import cell_len
from support import chats, models
from support.command_line import output, run
from support.texts import hard_texts

from piecework.cli import main
from piecework.cli.show.console import print_views
from piecework.cli.show.views import UNKNOWN_COLOUR, view_of


def cells_of(tokenizer, text):
    return [cell for line in view_of("model", tokenizer, text).lines for cell in line]


def test_tokens_that_split_a_character_share_a_cell(gpt2):
    cells = cells_of(gpt2, "a 猫 b")
    assert [(cell.label, cell.ids) for cell in cells] == [
        ("a", [64]),
        ("␣猫", [13328, 234, 104]),
        ("␣b", [275]),
    ]


def test_a_space_belongs_to_the_token_that_holds_it(roberta):
    assert [cell.label for cell in cells_of(roberta, "a  b")] == ["a", "␣", "␣b"]


def test_unknown_and_dropped_text(bert):
    view = view_of("model", bert, "a \u200b⛵\nb")
    assert [[(cell.label, cell.ids) for cell in line] for line in view.lines] == [
        [("a", [1037]), (r"␣\u200b", []), ("⛵", [100]), ("↵", [])],
        [("b", [1038])],
    ]
    assert view.lines[0][2].colour == UNKNOWN_COLOUR
    assert view.summary == "3 tokens, 2.00 chars each, 1 unknown"


@pytest.mark.parametrize("name", ["gpt2", "roberta", "xlm-roberta", "yue2", "pegasus"])
@given(text=hard_texts)
def test_cells_hold_every_token_and_all_the_text(tokenizer_of, name, text):
    tokenizer = tokenizer_of(name)
    cells = cells_of(tokenizer, text)
    assert [id_ for cell in cells for id_ in cell.ids] == tokenizer.encode(text, add_special_tokens=False)
    assert "".join(text[cell.start : cell.end] for cell in cells).replace(" ", "") == text.replace(" ", "")
    assert all(cell.label.isprintable() for cell in cells)


@pytest.mark.parametrize(("width", "side_by_side"), [(30, False), (100, True)])
def test_the_terminal_gets_text_that_fits(gpt2, bert, width, side_by_side, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(width))
    text = "\x1b[2J [bold]渡轮每天早上七点出发" + "=" * 64
    print_views([view_of("[red]one", gpt2, text), view_of("two", bert, text)])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split() == ["[red]one", "two"][: 1 + side_by_side]
    assert max(map(cell_len, lines)) <= width
    assert all(line.isprintable() for line in lines)
    assert "".join(lines).count("=") == 128


def test_ids_stand_below_their_tokens():
    lines = output("show", "-m", models.folder("gpt2"), "Hello, world").splitlines()
    assert [line.rstrip() for line in lines[-2:]] == ["Hello ,  ␣world", "15496 11 995"]


def test_markup_in_the_text_stays_text(tmp_path):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            names.update([tag, *dict(attributes)])

        def handle_data(self, data):
            shown.append(data)

    names, shown, path = set(), [], tmp_path / "tokens.html"
    text = '"><script>⛵</script><img/onerror="x">&amp;'
    output("show", "-m", models.folder("gpt2"), "--html", path, text)
    Page().feed(path.read_text(encoding="utf-8"))
    assert not names & {"script", "img", "onerror", "src", "href"}
    assert text in "".join(part for part in shown if not part.replace("+", "").isdigit())


def test_a_text_too_long_to_look_at_is_refused():
    status, _, messages = run("show", "-m", models.folder("gpt2"), given="a" * 200_001)
    assert status == 1
    assert "200,000" in messages


def test_a_conversation_shows_the_ids_of_what_is_learnt(tmp_path, capsys):
    def show(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["show", "-m", str(models.folder("smollm2")), "--chat", *map(str, arguments)])
        printed = capsys.readouterr()
        return printed.err if stop.value.code else printed.out

    record = {"messages": chats.turns("Hi", "Yes", "<script>\x1b", "No")}
    path = chats.write(
        tmp_path / "in.jsonl", [{"prompt": "Hi", "completion": "Well"}, record, {"messages": 1}]
    )
    shown = show(path, "--line", 2, "--loss", "last")
    assert shown == show(json.dumps(record["messages"]), "--loss", "last")
    assert "3 learnt" in shown and "\x1b" not in shown
    assert [line.split() for line in shown.splitlines()[-3:]] == [
        ["·"] * 4,
        ["No", "<|im_end|>", "↵"],
        ["5230", "2", "198"],
    ]
    assert "Well" in show(path)
    assert "in.jsonl, line 3: the messages must be" in show(path, "--line", 3)
    assert "no conversation at line 4" in show(path, "--line", 4)

    show(json.dumps(record), "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "6 learnt" in page and "<small>5230</small>" in page and "<script" not in page
