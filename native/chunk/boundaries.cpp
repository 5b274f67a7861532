#include "chunk/boundaries.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/parallel.hpp"

namespace piecework::chunk {
namespace {

enum Trait : std::uint8_t {
  kSpace = 1,
  kEndsSentence = 2,
  kEndsClause = 4,
  kCloses = 8,  // a quote or bracket, which stays with the punctuation before it
  kEndsLine = 16,
  kNeedsNoSpace = 32,
  kStops = kEndsSentence | kEndsClause,
};

using Traits = std::array<std::uint8_t, 0x10000>;

// Made at import: a child that was forked during a first use would wait for it for ever.
const Traits kTraits = [] {
  Traits made{};
  const auto give = [&](std::uint8_t traits, std::u16string_view characters) {
    for (const char16_t character : characters) made[character] |= traits;
  };
  give(kSpace, u" \t\n\v\f\r\x85\u2002\u2003\u2009\u200A\u2028\u2029\u3000");
  give(kEndsSentence | kEndsLine, u".!?…‼⁇⁈⁉。！？｡।॥։።។\u061F\u06D4");
  give(kEndsClause, u",;:—，、；：､\u060C\u061B");
  give(kCloses | kEndsLine, u")]}\"'*_»›”’」』）》〉】〕］｝");
  give(kEndsLine, u";:；：{>");
  give(kNeedsNoSpace, u"。！？｡，、；：､");
  return made;
}();

template <class Unit>
class Ranker {
 public:
  explicit Ranker(const Source& text) : text_(static_cast<const Unit*>(text.data), text.length) {}

  void run(std::span<Rank> ranks) const {
    std::fill(ranks.begin(), ranks.end(), kNoBoundary);
    unsigned before = kSpace;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      const unsigned after = traits(at);
      if (!(before & kSpace)) {
        if (after & kSpace) {
          ranks[at] = before_space(at);
        } else if (before & (kStops | kCloses) && !(after & (kStops | kCloses))) {
          ranks[at] = by_punctuation(at, false);
        }
      }
      before = after;
      if (at % 0x40000 == 0x3FFFF) poll_interrupt();
    }
  }

 private:
  static constexpr std::size_t kMostClosers = 4, kLongestAbbreviation = 4;

  unsigned traits(std::size_t at) const noexcept {
    const char32_t code = text_[at];
    return code < kTraits.size() ? kTraits[code] : 0;
  }

  Rank before_space(std::size_t at) const {
    std::size_t line_ends = 0;
    for (std::size_t i = at; i < text_.size() && traits(i) & kSpace; ++i) {
      const char32_t code = text_[i];
      if (code == '\f' || code == 0x2029) return kParagraph;
      line_ends += code == '\r' || code == 0x85 || code == 0x2028 || (code == '\n' && text_[i - 1] != '\r');
    }
    if (line_ends == 0) return traits(at - 1) ? std::min(by_punctuation(at, true), kWord) : kWord;
    if (line_ends > 1) return kParagraph;
    return traits(at - 1) & kEndsLine && !ends_abbreviation(at) ? kFinishedLine : kLine;
  }

  Rank by_punctuation(std::size_t at, bool has_space) const {
    std::size_t mark = at - 1;
    while (mark > 0 && at - mark <= kMostClosers && traits(mark) & kCloses) --mark;
    // Chinese is often typed with ASCII punctuation. A point there is more likely a list number's.
    const bool leads_to_chinese = text_[mark] != '.' && is_ideograph(text_[at]);
    if (!(has_space || leads_to_chinese || traits(mark) & kNeedsNoSpace)) return kNoBoundary;
    if (traits(mark) & kEndsSentence) return ends_abbreviation(at) ? kNoBoundary : kSentence;
    return traits(mark) & kEndsClause ? kClause : kNoBoundary;
  }

  static bool is_ideograph(char32_t code) noexcept { return code >= 0x3400 && code <= 0x9FFF; }

  // Whether the text before `at` ends like "J.", "e.g." or "Dr.", or like "12." at the start of a line.
  bool ends_abbreviation(std::size_t at) const {
    if (text_[--at] != '.') return false;
    std::u32string word;
    for (; at > 0 && !(traits(at - 1) & (kSpace | kStops)) && text_[at - 1] != '('; --at) {
      if (word.size() == kLongestAbbreviation) return false;
      word.insert(word.begin(), text_[at - 1]);
    }
    if (word.empty()) return false;
    if (word.find_first_not_of(U"0123456789") == word.npos) return at == 0 || text_[at - 1] == '\n';
    if (word.size() == 1) return (word[0] | 0x20) >= 'a' && (word[0] | 0x20) <= 'z';
    constexpr std::u32string_view kKnown[] = {U"Mr", U"Mrs", U"Ms", U"Dr", U"Prof",
                                              U"St", U"Nr",  U"vs", U"bzw"};
    return std::find(std::begin(kKnown), std::end(kKnown), word) != std::end(kKnown);
  }

  std::span<const Unit> text_;
};

}  // namespace

void rank_boundaries(const Source& text, std::span<Rank> ranks) {
  if (text.unit_size() == 1) return Ranker<std::uint8_t>(text).run(ranks);
  if (text.unit_size() == 2) return Ranker<std::uint16_t>(text).run(ranks);
  Ranker<std::uint32_t>(text).run(ranks);
}

}  // namespace piecework::chunk
