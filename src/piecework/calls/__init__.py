"""Runs calls on an engine, and holds what they return.

It knows no tokenizer, so the transformers integration runs on it too.

    plan = Plan(engine, CallOptions(...))                  # worth keeping
    batch = EncodedBatch(plan, ["a text", ("a", "pair")])  # batch.columns(), batch[row].word_ids
"""
