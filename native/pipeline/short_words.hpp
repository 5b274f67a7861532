// One thread's memory of short words that turned into one small number. Most words of any text are such, and
// at eight bytes each they stay in the processor's own cache, which `WordCache` would flood.
//
// Why it is exact: a word's hash is its bytes times an odd number, so no two words share one. The top bits of
// the hash choose the slot, and the slot holds all the others.
#pragma once

#include <array>

#include "base/buffer.hpp"

namespace piecework {

class ShortWords {
 public:
  static constexpr std::size_t kLongestWord = 7;
  static constexpr std::uint64_t kValueLimit = (1 << 23) - 1;

  // A copy that stays in a register.
  struct Finder {
    const std::uint64_t* slots;

    // Reads eight bytes. Gives `kValueLimit` or more for a word that is not here.
    std::uint64_t find(std::string_view word) const noexcept {
      const std::uint64_t hash = hash_of(word);
      return slots[index_of(hash)] ^ hash << kIndexBits;
    }
  };

  Finder finder() {
    if (slots_.empty()) {
      slots_.resize(1 << kIndexBits);
      std::ranges::fill(slots_, ~std::uint64_t{0});
    }
    return {slots_.data()};
  }

  // For a word that was not found. It takes the place of any other in its slot, unless its value is too
  // large.
  void add(std::string_view word, std::uint64_t value) noexcept {
    const std::uint64_t hash = hash_of(word);
    if (value < kValueLimit) slots_[index_of(hash)] = hash << kIndexBits | value;
  }

 private:
  static constexpr int kIndexBits = 15;

  // A word is filled up with the byte FF, which UTF-8 never has. One that is too long is all filling.
  static constexpr auto kFillings = [] {
    std::array<std::uint64_t, kLongestWord + 2> fillings{};
    for (std::size_t size = 0; size < fillings.size(); ++size) fillings[size] = ~low_bits(size % 8 * 8);
    return fillings;
  }();

  static std::uint64_t hash_of(std::string_view word) noexcept {
    const std::uint64_t filling = kFillings[std::min(word.size(), kLongestWord + 1)];
    return (load<std::uint64_t>(word.data()) | filling) * (kSpread << 8);
  }
  static std::size_t index_of(std::uint64_t hash) noexcept { return hash >> (64 - kIndexBits); }

  Buffer<std::uint64_t> slots_;
};

}  // namespace piecework
