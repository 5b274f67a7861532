"""Time `decode`, `stream` and `chunks` on one core, against tokenizers and against `count`.

    python benchmarks/decoding.py --text corpus.jsonl [--model openai-community/gpt2]

The model needs a tokenizer.json. Both libraries must give the same text. The best of the rounds counts.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

from racing.texts import json_texts, size_of
from tokenizers.decoders import DecodeStream
from transformers import PreTrainedTokenizerFast

import piecework

ROUNDS = 3


def timed(job, items):
    """Return the least processor time that `job` takes for all the items, and its results."""
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        results = [job(item) for item in items]
        times.append(time.process_time() - start)
    return min(times), results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help='JSON Lines with a "text" field')
    parser.add_argument("--model", default="openai-community/gpt2", help="hub name or folder")
    parser.add_argument("--documents", type=int, default=200, help="how many to read")
    args = parser.parse_args()
    ours = piecework.load(args.model, clean_up_tokenization_spaces=False)
    peer = PreTrainedTokenizerFast.from_pretrained(args.model).backend_tokenizer
    texts = list(islice(json_texts(args.text), args.documents))
    rows = [ours.encode(text) for text in texts]
    megabytes = size_of(texts)

    def our_stream(ids):
        stream = ours.stream()
        return "".join(map(stream.push, ids)) + stream.flush()

    def peer_stream(ids):
        stream = DecodeStream(skip_special_tokens=False)
        return [stream.step(peer, id_) for id_ in ids]

    def report(name, seconds, rival, rival_seconds):
        print(f"{name}: {megabytes / seconds:.1f} MB/s, {rival_seconds / seconds:.2f}x {rival}")

    peer_seconds, expected = timed(lambda ids: peer.decode(ids, skip_special_tokens=False), rows)
    decode_seconds, decoded = timed(ours.decode, rows)
    stream_seconds, streamed = timed(our_stream, rows)
    if not decoded == streamed == expected:
        raise SystemExit("The texts differ from those of tokenizers.")
    report("decode", decode_seconds, "tokenizers", peer_seconds)
    report("stream", stream_seconds, "tokenizers", timed(peer_stream, rows)[0])
    report("chunks", timed(ours.chunks, texts)[0], "count", timed(ours.count, texts)[0])


if __name__ == "__main__":
    main()
