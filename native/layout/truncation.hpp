// How many tokens of a text or a pair fit in a row, and the windows that the rest is spread over.
#pragma once

#include <array>
#include <cstddef>

namespace piecework {

struct TokenRange {
  std::size_t begin = 0, end = 0;

  std::size_t size() const noexcept { return end - begin; }
};

// Of the first text and of the second. A single text has a second of length 0.
using Lengths = std::array<std::size_t, 2>;

struct Truncation {
  enum Strategy { kLongestFirst, kOnlyFirst, kOnlySecond };

  std::size_t max_length;
  Strategy strategy;
  bool from_left;
  bool odd_to_first;  // when both texts are cut; otherwise an odd token goes to the longer
  bool overflow;      // what is cut goes to further rows
  std::size_t stride;

  // What is left of `max_length` beside the template's tokens.
  std::size_t room(std::size_t markers) const;

  // How many tokens each text keeps.
  Lengths keep(Lengths lengths, std::size_t room) const;

  // Whether `keep` must know which of two texts is the longer, although neither fits.
  bool favours_longer(std::size_t room) const noexcept {
    return strategy == kLongestFirst && !odd_to_first && room % 2;
  }

  std::size_t window_count(std::size_t length, std::size_t kept) const;
  TokenRange window(TokenRange text, std::size_t kept, std::size_t index) const noexcept;
};

}  // namespace piecework
