// A text whose characters can be indexed: a Python str in any of its widths.
#pragma once

#include <string>

#include "text/source.hpp"

namespace piecework::jieba {

// The characters from `begin` up to `end`.
struct Span {
  std::uint32_t begin, end;

  std::uint32_t size() const noexcept { return end - begin; }
  bool operator==(const Span&) const = default;
};

// The first position from `at` up to `end` for which `holds` does not.
template <class Predicate>
std::uint32_t skip(std::uint32_t at, std::uint32_t end, Predicate&& holds) {
  while (at < end && holds(at)) ++at;
  return at;
}

class Characters {
 public:
  Characters() = default;
  // Not for UTF-8.
  explicit Characters(Source source) : data_(source.data), size_(source.length), width_(source.unit_size()) {}

  std::size_t size() const noexcept { return size_; }

  // Null unless the text has two bytes a character, as nearly all Chinese has.
  const std::uint16_t* as_ucs2() const noexcept {
    return width_ == 2 ? static_cast<const std::uint16_t*>(data_) : nullptr;
  }

  char32_t operator[](std::size_t at) const noexcept {
    if (width_ == 2) return static_cast<const std::uint16_t*>(data_)[at];
    if (width_ == 1) return static_cast<const std::uint8_t*>(data_)[at];
    return static_cast<const std::uint32_t*>(data_)[at];
  }

  std::u32string copy(std::size_t begin, std::size_t end) const {
    std::u32string text(end - begin, 0);
    for (std::size_t at = begin; at < end; ++at) text[at - begin] = (*this)[at];
    return text;
  }

 private:
  const void* data_ = nullptr;
  std::size_t size_ = 0, width_ = 1;
};

}  // namespace piecework::jieba
