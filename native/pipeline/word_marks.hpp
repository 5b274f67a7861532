// While a text is encoded with spans, each id also tells whether its token opens a word. So the caches know
// the words at no cost in room, and one pass at the end numbers them.
#pragma once

#include <limits>

#include "pipeline/rows.hpp"

namespace piecework {

inline constexpr Id kOpensWord = std::numeric_limits<Id>::min();

// Stands for a word that has no token, but takes a number. No model has this id, and an added token is
// marked.
inline constexpr Id kEmptyWord = (1 << 21) - 1;

constexpr Id unmarked(Id id) noexcept { return id & ~kOpensWord; }

// Does so for the tokens from `first` on. From `Detail::kWords` on it numbers their words, and counts those.
std::int32_t take_off_marks(Tokens& tokens, std::size_t first, Detail detail);

}  // namespace piecework
