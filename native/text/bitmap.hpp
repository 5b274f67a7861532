// One bit for each byte of a text.
#pragma once

#include "base/buffer.hpp"

namespace piecework {

class Bitmap {
 public:
  // Clears the bits 0 to `size`, and a spare word after them.
  void reset(std::size_t size) {
    words_.resize(size / 64 + 2);
    std::fill(words_.begin(), words_.end(), 0);
  }

  void assign(const Bitmap& other) {
    words_.clear();
    words_.append(other.words_);
  }

  bool has(std::size_t at) const noexcept { return words_[at / 64] >> at % 64 & 1; }
  void set(std::size_t at) noexcept { words_[at / 64] |= std::uint64_t{1} << at % 64; }

  std::span<std::uint64_t> words() noexcept { return {words_.data(), words_.size()}; }

  // Calls `visit(at)` for each set bit, in order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (std::uint64_t bits = words_[i]; bits; bits &= bits - 1) visit(i * 64 + std::countr_zero(bits));
    }
  }

 private:
  Buffer<std::uint64_t> words_;
};

}  // namespace piecework
