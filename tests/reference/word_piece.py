"""WordPiece: the longest known prefix, again and again. A word that gets stuck is one unknown token."""


def tokenize(word, vocab, longest_word=100):
    """tokenize("ferries", {"fer", "ferri", "##es"}) gives ["ferri", "##es"]."""
    if len(word) > longest_word:
        return ["[UNK]"]
    tokens = []
    while word:
        mark = "##" if tokens else ""
        size = next((size for size in range(len(word), 0, -1) if mark + word[:size] in vocab), None)
        if size is None:
            return ["[UNK]"]
        tokens.append(mark + word[:size])
        word = word[size:]
    return tokens
