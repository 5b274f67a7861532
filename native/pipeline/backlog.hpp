// Words that still lack their tokens. Each holds the place of one token in the output.
//
// The word cache and the models are fast only on many words at a time, since their waits for memory then
// overlap. So these words gather, across texts if need be.
#pragma once

#include "pipeline/rows.hpp"
#include "pipeline/word_cache.hpp"
#include "text/source.hpp"

namespace piecework {

class Caching;

struct Backlog {
  struct alignas(16) Word {
    // First its key, then its tokens. If those do not fit, values[0] is their place in `packed`.
    union {
      WordCache::Key key;
      std::uint32_t values[WordCache::kInlineValues];
    };
    union {
      std::uint32_t home, count;  // likewise: its slot in the cache, then the number of its tokens
    };
    std::uint32_t place;     // in the output, from `first_place` on
    std::uint32_t at, size;  // in `text`
  };

  const Caching* stage = nullptr;  // which left the words here; null while there are none
  std::size_t first_place = 0;
  Buffer<Word> words;
  TextBuffer text;

  Buffer<std::uint32_t> packed;
  Tokens moved;  // the output from `first_place` on, while the words' tokens are put in
};

}  // namespace piecework
