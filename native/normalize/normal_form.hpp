// Unicode's normal forms (UAX #15), by whichever version's tables are given.
//
// Only runs of suspect characters are looked at. Any other character is a starter that the form keeps, and
// that joins nothing before it, so the text on its left normalises on its own.
#pragma once

#include <unordered_map>

#include "normalize/rewriter.hpp"
#include "text/char_set.hpp"

namespace piecework {

class NormalForm final : public Normalizer {
 public:
  using Map = std::shared_ptr<const CharMap>;

  // `compositions` maps a character to its two parts, and is null for NFD and NFKD. With `covering`, a
  // composed character's origin is all its parts; without, as in tokenizers, the first.
  NormalForm(Map decompositions, Map combining_classes, Map compositions, bool covering);

  void rewrite(Rewriter& text) const override;

  const CharSet& suspects() const noexcept { return suspects_; }
  bool is_mark(char32_t code) const noexcept { return combining_classes_->number(code) != 0; }

  // Calls `visit(part)` for each character of the decomposition, which may be the character itself.
  template <class Visit>
  void for_each_part(char32_t code, Visit&& visit) const {
    if (is_in(kSyllables, code)) {
      const char32_t number = code - kSyllables.first, trail = number % kTrailCount;
      visit(kLeads.first + number / kTrailCount / kVowelCount);
      visit(kVowels.first + number / kTrailCount % kVowelCount);
      if (trail) visit(kTrails.first + trail - 1);
      return;
    }
    const std::u32string_view parts = (*decompositions_)[code];
    if (parts.empty()) visit(code);
    for (const char32_t part : parts) visit(part);
  }

 private:
  using Steps = std::vector<Rewriter::Step>;

  // A Hangul syllable is a leading consonant, a vowel and perhaps a trailing one, numbered in that order.
  static constexpr CharRange kSyllables{0xAC00, 0xD7A3}, kLeads{0x1100, 0x1112};
  static constexpr CharRange kVowels{0x1161, 0x1175}, kTrails{0x11A8, 0x11C2};
  static constexpr char32_t kVowelCount = 21, kTrailCount = 28;  // "no trailing consonant" is number 0

  static bool is_in(CharRange range, char32_t code) { return code >= range.first && code <= range.last; }

  void decompose(std::string_view run, Steps& steps) const;
  void reorder(Steps& steps) const;
  void compose(Steps& steps) const;
  char32_t composed(char32_t first, char32_t second) const;

  Map decompositions_, combining_classes_;
  std::unordered_map<std::uint64_t, char32_t> compositions_;
  bool covering_;
  CharSet unstable_;  // can change even as the only mark after a starter
  CharSet suspects_;
};

}  // namespace piecework
