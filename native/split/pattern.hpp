// The split patterns of well-known models (recipe/patterns.py), without a regular expression engine.
//
// pattern_scalar.cpp follows each pattern a character at a time, and is the definition. pattern_vector.cpp
// finds the cuts of 64 bytes at once, and leaves what it is unsure of to the former. No pattern looks behind,
// so either may take over wherever a piece starts.
#pragma once

#include "pipeline/cutter.hpp"
#include "text/char_set.hpp"

namespace piecework {

class PatternCutter final : public Cutter {
 public:
  enum Pattern { kGpt2, kQwen, kLlama3, kCl100k, kO200k, kDeepSeek };

  // The bits of a character's kind. A symbol is punctuation too, and "upper" includes title case.
  enum Kind : std::uint8_t {
    kUpper = 1,
    kLower = 2,
    kCaseless = 4,
    kMark = 8,
    kNumber = 16,
    kSymbol = 32,
    kWhitespace = 64,
    kLetter = kUpper | kLower | kCaseless,
  };

  // `classes` has the characters of each bit of `Kind`, from the lowest.
  PatternCutter(Pattern pattern, const std::vector<const CharSet*>& classes);

  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  friend class PatternScanner;
  friend class PatternWindow;

  // Returns the end of the piece that starts at `at`.
  std::size_t scan_piece(std::string_view text, std::size_t at) const noexcept;
  // Marks the certain cuts in the 64 bytes from `at`. Returns where to go on, which is `at` if it is stuck.
  std::size_t scan_window(std::string_view text, std::size_t at, Bitmap& cuts) const noexcept;
  // The size of the contraction (`'s`, `'ll`) that `text` starts with, or 0.
  std::size_t contraction_size(std::string_view text) const noexcept;

  Pattern pattern_;
  CharTable<std::uint8_t> kinds_;
};

}  // namespace piecework
