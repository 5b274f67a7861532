// A class of one byte for every character, laid out to be looked up straight from UTF-8.
#pragma once

#include <span>

#include "base/tables.hpp"
#include "base/utf8.hpp"

namespace piecework {

class CharClasses {
 public:
  // The characters from starts[i] up to the next start are of class classes[i]. The first start is 0.
  static void build(std::span<const std::uint32_t> starts, std::span<const std::uint8_t> classes,
                    TableWriter& writer);

  explicit CharClasses(TableReader& reader)
      : page_of_(reader.array<std::uint16_t>().data()), pages_(reader.array<std::uint8_t>().data()) {}

  // The class of all characters that start with a byte, or `kMixed`, which may be a class too.
  static constexpr std::uint8_t kMixed = 0xFF;
  const std::uint8_t* by_first_byte() const noexcept { return pages_; }

  std::uint8_t of(const char* at) const noexcept {
    return byte_at(at) < 0x80 ? pages_[byte_at(at)] : beyond_ascii(at);
  }

  // Two bytes choose a page, and the third a place in it. For a character of two bytes, all places agree.
  std::uint8_t beyond_ascii(const char* at) const noexcept {
    if (byte_at(at) >= 0xF0) [[unlikely]] {
      const char32_t code = utf8::decode(at).code;
      return pages_[page_of_[kLeadPairs + code / kPageSize] * kPageSize + code % kPageSize];
    }
    return pages_[page_of_[lead_pair(at)] * kPageSize + (at[2] & 0x3F)];
  }

 private:
  static constexpr std::size_t kPageSize = 64, kLeadPairs = 64 * 64;

  static std::size_t lead_pair(const char* at) noexcept { return (at[0] & 0x3F) << 6 | (at[1] & 0x3F); }

  const std::uint16_t* page_of_;  // by `lead_pair`, and then by code point
  const std::uint8_t* pages_;
};

}  // namespace piecework
