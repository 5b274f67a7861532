// The stages that join WordPiece tokens with spaces only where mixed Chinese and English text has them.
#pragma once

#include "decode/stages.hpp"

namespace piecework::decode {

struct ChineseClasses {
  CharSet ideograph, punctuation, no_space_after, digit;
};

// No match of one overlaps or creates a match of another, so seven passes do what one for all would.
inline constexpr auto kContractions = std::to_array<Replacement>({
    {"' re ", "'re "},
    {"' m ", "'m "},
    {"' s ", "'s "},
    {"' t ", "'t "},
    {"' ve ", "'ve "},
    {"' d ", "'d "},
    {"' ll ", "'ll "},
});

namespace stages {

// Puts a space before a word and after punctuation, and none next to an ideograph.
StageMaker chinese_spaces(std::shared_ptr<const ChineseClasses> classes);

// Fuses the tokens, and takes out the spaces that text does not have: "（ it' s 3. 5" gives "（it's 3.5".
std::vector<StageMaker> chinese_passes(std::shared_ptr<const ChineseClasses> classes);

}  // namespace stages
}  // namespace piecework::decode
