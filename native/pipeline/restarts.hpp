// Places where a whole tokenizer starts afresh, so that a long text can be encoded in slices: on several
// threads, in bounded memory, or only in part. engine/restarts.py works out which kinds hold for a recipe.
#pragma once

#include "text/source.hpp"

namespace piecework {

struct Restarts {
  bool before_space = false;         // between a letter and a space that another letter follows
  bool before_chinese_stop = false;  // between a Han character and "，" or "。"
  bool for_spans = true;             // false if they hold for ids only
  bool inside_words = false;         // true if only the model starts afresh, so they do not hold for words

  // Rules out the kinds that can lie, in a normalised text, between bytes that end in `left` and bytes that
  // start with `right`. Either may hold just a part of a character.
  void rule_out_between(std::string_view left, std::string_view right);

  // The first restart from `from` on and before `to`, in the text's own units, or `to`.
  std::size_t first_in(Source text, std::size_t from, std::size_t to) const;
};

}  // namespace piecework
