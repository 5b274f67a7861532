// The two forms in which tokens are cached: as ids alone, or with their spans.
//
// A form turns tokens into the caches' numbers and back. In all of it, `start` is where the word starts.
#pragma once

#include "pipeline/job.hpp"

namespace piecework {

// Where the next token goes. `spans` is not used for ids alone.
struct TokenCursor {
  Id* ids;
  Span* spans;
};

struct CachedIds {
  static constexpr std::size_t kValuesPerToken = 1;
  static constexpr bool kHasSpans = false;
  static Caches& caches(Job& job) { return job.id_caches; }

  static void pack(const Tokens& tokens, std::size_t index, std::uint32_t, std::uint32_t* values) {
    values[0] = tokens.ids[index];
  }
  static void unpack(const std::uint32_t* values, std::size_t count, std::uint32_t, TokenCursor to) {
    std::memcpy(to.ids, values, count * sizeof(Id));
  }

  // One token as a value for `ShortWords`, which may be past its limit, and back.
  static std::uint64_t shorten(const std::uint32_t* values, std::size_t) { return values[0]; }
  static void widen(std::uint32_t value, Span, TokenCursor to) { *to.ids = static_cast<Id>(value); }
};

// An id with its mark, then the token's begin and end in 16 bits each, counted from the start of its word.
struct CachedSpans {
  static constexpr std::size_t kValuesPerToken = 2;
  static constexpr bool kHasSpans = true;
  static Caches& caches(Job& job) { return job.span_caches; }

  static void pack(const Tokens& tokens, std::size_t index, std::uint32_t start, std::uint32_t* values) {
    values[0] = tokens.ids[index];
    values[1] = (tokens.spans[index].begin - start) | (tokens.spans[index].end - start) << 16;
  }
  static void unpack(const std::uint32_t* values, std::size_t count, std::uint32_t start, TokenCursor to) {
    for (std::size_t i = 0; i < count; ++i, values += 2) {
      to.ids[i] = static_cast<Id>(values[0]);
      to.spans[i] = {start + (values[1] & 0xFFFF), start + (values[1] >> 16)};
    }
  }

  // For a token that is a word and covers its text, or all of it but a leading space.
  static std::uint64_t shorten(const std::uint32_t* values, std::size_t word_size) {
    const std::uint64_t begin = values[1] ^ word_size << 16;
    return begin < 2 ? std::uint64_t{values[0] ^ std::uint32_t(kOpensWord)} << 1 | begin
                     : ShortWords::kValueLimit;
  }
  static void widen(std::uint32_t value, Span word, TokenCursor to) {
    *to.ids = static_cast<Id>(value >> 1) | kOpensWord;
    *to.spans = {word.begin + (value & 1), word.end};
  }
};

}  // namespace piecework
