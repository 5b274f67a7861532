"""Texts for tests: some ordinary prose, and the kinds of input on which tokenizers go wrong."""

from hypothesis import strategies as st

PROSE = [
    "The ferry leaves at seven, and the baker's first loaves are ready a little before that.",
    "Nobody on the island locks a door. They don't need to: there's only one road, and it's a circle.",
    "In 1987 a storm took 42 boats, 3 sheds and the harbour clock, which was found (still ticking) in May.",
    'We asked the keeper why the light turns so slowly. "It has all night," she said, quickly enough.',
    "Guten Morgen! Die Fähre fährt um sieben, und das erste Brot ist schon vorher fertig.",
    "Über der Straße hängen Netze zum Trocknen; die Möwen schauten zu und warteten auf schöne Zeiten.",
    "Das Wetter wird besser, sagen die Fischer, aber die Welt ist groß und der Hafen ist klein.",
    "渡轮每天早上七点出发，面包店的第一炉面包在那之前就烤好了。",
    "今天天气非常好。我们沿着海边散步，讨论自然语言处理和机器学习的问题。",
    "岛上只有一条路，全长12.5公里，骑自行车大约需要40分钟。游客可以用iPhone扫码租车！",
    "灯塔的管理员说：“风再大，灯也不能灭。”她在这里工作了三十年。",
    "def ferry(times):\n    return [t for t in times if t >= 7]  # none before dawn\n",
]

FRAGMENTS = {
    "words": ["ferry", "Ferry", "FERRY", "lighthouseKeeper", "unbelievably", "a", "Z", "Fähre", "weiß"],
    "chinese": [
        "渡轮",
        "天气",
        "非常好",
        "的",
        "长江大桥",
        "哈哈哈",
        "燈塔",
        "㐁",
        "𠮷",
        "鿿",
        "〆",
        "卡拉OK",
    ],
    "mixed": ["T恤", "c++", "C#", "3.5%", "x-ray", "a_b", "R&D", "v1.2.3", "a@b.cn"],
    "scripts": ["паром", "ΦΑΡΟΣ", "İz", "ǆ", "ﬂ", "Ｗｉ", "ﾊﾟﾝ", "ぱん", "등대", "منارة", "दीप", "เกาะ"],
    "marks": ["ö", "o\u0308", "\u0308", "a\u0301\u0323", "a\u0323\u0301", "\u1103\u1173\u11bc", "\ufe0f"],
    "symbols": ["⛵", "🌊", "🧑🏿\u200d🍳", "🇳🇴", "№", "£", "≠", "㎞", "\U0001fae7", "\ue123", "\U0010fffd"],
    "spaces": [" ", " ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", " \n", "\xa0", "\u3000", "\u2028", " " * 17],
    "controls": ["\0", "\x07", "\x0b", "\x1d", "\x7f", "\x85", "\xad", "\u200b", "\ufeff", "\ufffd"],
    "apostrophes": ["'s", "'T", "'re", "'LL", "'ſ", "isn't", "’d", "'", " ' m ", " n't"],
    "numbers": ["0", "42", "365", "1987", "86400", "2.5", "9,99", "４２", "³", "¾", "Ⅳ", "७", "2. 5"],
    "punctuation": [*'.,;!?-/()[]<>"`$^，。！？、《》…', "?!", "....", " .", " ,", "=>"],
    "specials": ["[CLS]", "[SEP]", "[MASK]", "[sep]", "[UNK", "<s>", "</s>", "</S>", "<unk>", "<mask>"],
    "markers": ["<|endoftext|>", "<|im_end|>", "<mask_1>", "<abc>", "##", "##ry", "@@", "</w>", "▁", "Ġ"],
}

HARD_TEXTS = [
    "",
    *PROSE,
    *(joint.join(group) for group in FRAGMENTS.values() for joint in ("", " ")),
    "  leading and trailing  ",
    "line one\r\n\r\n\tline two \n",
    "a[MASK]b <mask> c</s>d <|endoftext|>e",
    "Ça, c'est Zoë's naïve façade: 灯塔Café的Wi-Fi密码是8个8。",
    *(letter * length for letter in ("o", "哈", " ") for length in (63, 64, 65, 100, 101)),
]
"""None holds a surrogate, so every library takes them."""

SURROGATE_TEXTS = ["\ud800", "a\udc00b", "\ud83c\udf0a", "渡\ud83c轮", "\udf0a\ud83c"]

_fragments = st.sampled_from([fragment for group in FRAGMENTS.values() for fragment in group])
_characters = st.characters(exclude_categories=["Cs"])
_runs = st.builds(str.__mul__, _fragments, st.integers(2, 40))

hard_texts = st.lists(st.one_of(_fragments, _fragments, _fragments, _characters, _runs), max_size=12).map(
    "".join
)
"""A strategy for strings of the fragments and of any characters but surrogates."""
