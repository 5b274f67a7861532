// Rates each place in a text as the end of a chunk.
#pragma once

#include <span>

#include "text/source.hpp"

namespace piecework::chunk {

// From the best to the worst. A boundary lies just after the last visible character of what it ends.
enum Rank : std::uint8_t {
  kParagraph,
  kFinishedLine,  // it ends in punctuation, so it was not merely wrapped
  kSentence,
  kLine,
  kClause,
  kWord,
  kNoBoundary,
};

// Sets ranks[i] for the place before character i of a str. The work is linear, whatever the text.
void rank_boundaries(const Source& text, std::span<Rank> ranks);

}  // namespace piecework::chunk
