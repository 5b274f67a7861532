// A value for every code point, in two steps. Pages that were never set share one page of zeros.
#pragma once

#include <vector>

#include "base/tables.hpp"

namespace piecework {

inline constexpr char32_t kCodePoints = 0x110000;

template <class T>
class CharTable {
 public:
  CharTable() : page_of_(kCodePoints / kPageSize), values_(kPageSize) {}

  explicit CharTable(TableReader& reader) {
    const auto pages = reader.array<std::uint16_t>();
    page_of_.assign(pages.begin(), pages.end());
    const auto values = reader.array<T>();
    values_.assign(values.begin(), values.end());
  }

  void write(TableWriter& writer) const {
    writer.array(page_of_);
    writer.array(values_);
  }

  const T& operator[](char32_t code) const noexcept {
    return values_[page_of_[code / kPageSize] * kPageSize + code % kPageSize];
  }

  T& edit(char32_t code) {
    std::uint16_t& page = page_of_[code / kPageSize];
    if (page == 0) {
      page = static_cast<std::uint16_t>(values_.size() / kPageSize);
      values_.resize(values_.size() + kPageSize);
    }
    return values_[page * kPageSize + code % kPageSize];
  }

 private:
  static constexpr std::size_t kPageSize = 256;

  std::vector<std::uint16_t> page_of_;
  std::vector<T> values_;
};

}  // namespace piecework
