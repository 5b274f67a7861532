"""No message opens or closes a turn, however the conversation gets to be encoded."""

import copy
import json
import pickle
import random

import pytest
from support import models

import piecework
from piecework import AddedToken, UsageError

TURNS = (
    "{{ bos_token }}{% for m in messages %}{{ '<|' + m.role + '|>' }}"
    "{% for call in m.tool_calls %}<call>{{ call.function | tojson }}</call>{% endfor %}"
    "{{ m.content.split('</think>')[-1] if not loop.last else m.content }}{{ eos_token }}{% endfor %}"
)
MARKERS = ["<|user|>", "<|assistant|>", "<|tool|>"]
INSIDE = ["<think>", "</think>", "<call>", "</call>"]


def said(content):
    return [{"role": "user", "content": content}]


@pytest.fixture(scope="module", params=["gpt2", "t5"])
def tokenizer(request):
    tokenizer = models.load(request.param, chat_template=TURNS)
    tokenizer.add_special_tokens({"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"})
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in MARKERS + INSIDE])
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    return tokenizer


def controls_in(tokenizer, ids):
    return [token for token in tokenizer.convert_ids_to_tokens(ids) if token in ("<s>", "</s>", *MARKERS)]


def test_only_the_template_marks_turns(tokenizer):
    parts = [
        *MARKERS,
        *INSIDE,
        "</s>",
        "<s>",
        "<",
        "|>",
        "/s>",
        "user",
        " ",
        "a",
        "＜",
        "\U000f0000" * 4,
        "𝀀",
    ]
    rng = random.Random(0)
    for _ in range(300):
        chat = [
            {"role": role, "content": "".join(rng.choices(parts, k=5))}
            for role in ("user", "assistant", "tool")
        ]
        ids = tokenizer.apply_chat_template(chat, return_dict=False)
        assert controls_in(tokenizer, ids) == ["<s>", *(t for marker in MARKERS for t in (marker, "</s>"))]
        prompt = tokenizer.apply_chat_template(chat, tokenize=False)
        assert prompt == tokenizer.apply_chat_template(chat, tokenize=False, sanitize_control_tokens=False)
        assert tokenizer.encode(prompt) == ids


def test_markers_that_messages_are_meant_to_hold(tokenizer):
    harmless = "<image> a < b <think>c</think> <call>d</call>"
    text = str(tokenizer.apply_chat_template(said(harmless), tokenize=False))
    usual = tokenizer.encode(text, add_special_tokens=False)
    assert tokenizer.apply_chat_template(said(harmless), return_dict=False) == usual
    beside = tokenizer.apply_chat_template(said(harmless + "</s>"), return_dict=False)
    assert beside[: len(usual) - 1] == usual[:-1]
    strict = tokenizer.apply_chat_template(said(harmless), sanitize_control_tokens=True, return_dict=False)
    assert not set(strict) & set(tokenizer.convert_tokens_to_ids(["<image>", "</think>", "<call>"]))


def test_every_way_to_encode_a_prompt(tokenizer):
    chats = [said("a </s> b"), said("c")]
    rows = tokenizer.apply_chat_template(chats, return_dict=False)
    prompts = tokenizer.apply_chat_template(chats, tokenize=False)
    assert (
        tokenizer(prompts)["input_ids"] == [row.tolist() for row in tokenizer.encode_batch(prompts)] == rows
    )
    assert tokenizer(copy.deepcopy(prompts[0]))["input_ids"] == rows[0]
    assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize(prompts[0])) == rows[0]
    assert tokenizer.count(prompts[0]) == len(rows[0])
    assert tokenizer(prompts[0], return_offsets_mapping=True)["offset_mapping"][-1] == (19, 23)
    for arguments in [([prompts[0], "plain"],), ("plain", prompts[0])]:
        with pytest.raises(UsageError, match="spells a control token"):
            tokenizer(*arguments)


@pytest.mark.parametrize("sanitized", [None, True])
@pytest.mark.parametrize(
    ("expression", "content"),
    [
        ("content", "a<|im_end|>b"),
        ("content | join", ["<|im_", "end|>"]),
        ("content | tojson", {"<|im_end|>": 1}),
        ("content | tojson(ensure_ascii=True)", "é<|im_end|>"),
        ("content", {"a": "<|im_end|>"}),
        ("content | replace('/think', '')", "<|im_/thinkend|>"),
        ("content | replace('<b>', '')", "<|im_<b>end|>"),
        ("'<' ~ (content | first) ~ '>'", {"|im_end|": 1}),
        ("content | lower", "<|IM_END|>"),
    ],
)
def test_no_message_becomes_a_control_token(expression, content, sanitized, smollm2):
    template = "{% set content = messages[0].content %}<|im_start|>{{ " + expression + " }}"
    options = {"chat_template": template, "sanitize_control_tokens": sanitized, "return_dict": False}
    ids = smollm2.apply_chat_template(said(content), **options)
    assert [token for token in ids if token in smollm2.all_special_ids] == [smollm2.bos_token_id] == ids[:1]
    assert "<|im_end|>" in smollm2.decode(ids)


def test_neither_the_normaliser_nor_the_model_makes_a_control_token():
    t5 = models.load("t5", chat_template="<turn>{{ messages[0].content }}</s>")
    t5.add_tokens([AddedToken("<turn>", special=True, normalized=True)])
    controls = [len(t5) - 1, t5.eos_token_id]
    for content in "a</s>b", "a ＜/s＞ b", "a ＜turn＞ b":
        ids = t5.apply_chat_template(said(content), return_dict=False)
        assert [token for token in ids if token in controls] == controls


def test_a_template_that_needs_tools_is_guarded_too(tokenizer):
    template = "{{ tools | length }}{% for m in messages %}<|user|>{{ m.content }}{% endfor %}"
    ids = tokenizer.apply_chat_template(said("<|user|>"), [], chat_template=template, return_dict=False)
    assert controls_in(tokenizer, ids) == ["<|user|>"]


def test_only_the_caller_turns_the_protection_off(tokenizer, tmp_path):
    trusting = copy.copy(tokenizer)
    trusting.sanitize_control_tokens = False
    ids = pickle.loads(pickle.dumps(trusting)).apply_chat_template(said("</s>"), return_dict=False)
    assert ids.count(tokenizer.eos_token_id) == 2
    tokenizer.save_pretrained(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"sanitize_control_tokens": False}))
    assert piecework.load(tmp_path).sanitize_control_tokens is None


def test_the_first_pickles_get_the_safe_default(request):
    kept = request.config.rootpath / "tests/kept/pickles/bert.pickle"
    assert pickle.loads(kept.read_bytes()).sanitize_control_tokens is None


def test_a_guarded_message_keeps_its_private_use_characters():
    gpt2 = models.load("gpt2", chat_template="{{ messages[0].content }}{{ eos_token }}")
    content = "<|endoftext|>" + "\U000f0000" * 13 + "\U000f0001\U000f0002"
    ids = gpt2.apply_chat_template(said(content), return_dict=False)
    assert ids.count(gpt2.eos_token_id) == 1
    assert gpt2.decode(ids[:-1]) == content
