// Extended grapheme clusters (UAX #29).
#pragma once

#include "text/char_set.hpp"

namespace piecework {

class Graphemes {
 public:
  explicit Graphemes(std::shared_ptr<const CharMap> kinds) : kinds_(std::move(kinds)) {}

  // The end of the cluster that starts at `at`.
  std::size_t end_of(std::string_view text, std::size_t at) const noexcept;

  // A nearby start of a cluster, at or before `at`. One is known to start at `limit`.
  std::size_t start_before(std::string_view text, std::size_t at, std::size_t limit) const noexcept;

 private:
  // In the order of scripts/generate_unicode.py.
  enum Kind {
    kOther,
    kCr,
    kLf,
    kControl,
    kPrepend,
    kSpacingMark,
    kRegional,
    kLead,
    kVowel,
    kTrail,
    kLeadVowel,
    kLeadVowelTrail,
    kExtend,
    kConjunctExtend,
    kLinker,
    kJoiner,
    kConsonant,
    kPictograph,
  };

  static bool extends(Kind kind) noexcept { return kind >= kExtend && kind <= kJoiner; }
  static bool always_joined(Kind before, Kind after) noexcept;

  Kind kind_of(utf8::Char character) const noexcept {
    return static_cast<Kind>(kinds_->number(character.code));
  }

  std::shared_ptr<const CharMap> kinds_;
};

}  // namespace piecework
