// The tokens of many texts, back to back.
#pragma once

#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "text/span.hpp"

namespace piecework {

// How much is recorded about each token. Each level includes those before it.
enum class Detail { kIds, kSpans, kWords, kSpellings };

// The string of a token whose id does not tell it: an unknown word that the model shows as it was written,
// or an added token with the whitespace that it stripped.
struct Spelling {
  std::size_t token;
  std::string text;
};

struct Tokens {
  Buffer<Id> ids;
  Buffer<Span> spans;               // from kSpans on
  Buffer<std::int32_t> words;       // from kWords on: the number of the token's word in its text
  std::vector<Spelling> spellings;  // with kSpellings, in order of token
};

// Row i is the tokens from bounds[i] to bounds[i + 1]. Spans count characters of the text as given.
struct Rows : Tokens {
  Buffer<std::int64_t> bounds;

  std::size_t size() const noexcept { return bounds.size() - 1; }
};

}  // namespace piecework
