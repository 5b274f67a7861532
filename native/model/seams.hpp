// Seams: the places between two characters that no merge can cross.
//
// The first merge to cross a place joins a symbol that ends there to one that starts there. If no merge has
// those two characters in its middle, the two sides encode on their own. A Chinese clause seldom repeats, but
// the fragments between its seams do, so the word cache works on them.
//
// Both tests may report a merge where there is none, which only loses a cut.
#pragma once

#include <vector>

#include "base/tables.hpp"
#include "pipeline/cutter.hpp"
#include "simd/kernels.hpp"

namespace piecework {

class Seams final : public Cutter {
 public:
  // The bytes of a merge's two sides.
  struct Sides {
    std::string_view left, right;
  };

  // `leads` has the first bytes of the three-byte characters that seams are sought in front of.
  static void build(std::span<const Sides> merges, simd::ByteSet leads, TableWriter& writer);

  explicit Seams(TableReader& reader)
      : whole_pairs_(reader.array<std::uint64_t>()),
        partial_groups_(reader.array<Groups>()),
        leads_(reader.value<simd::ByteSet>()),
        owner_(reader) {}

  void mark(std::string_view text, Bitmap& cuts) const override;

  // Whether a merge may join a part of one of these neighbours to the other, or to a part of it.
  bool may_join_parts(char32_t left, char32_t right) const noexcept {
    return (left | right) > 0xFFFF || (partial_groups_[left].as_left & partial_groups_[right].as_right);
  }

 private:
  // Merges of partial characters are dealt into 16 groups. A character has the bits of those that it fits.
  struct Groups {
    std::uint16_t as_left, as_right;
  };

  static constexpr int kFilterBits = 20;

  static std::size_t filter_bit(char32_t left, char32_t right) noexcept {
    return (left << 16 | right) * 0x9E3779B1u >> (32 - kFilterBits);
  }
  bool is_seam(char32_t left, char32_t right) const noexcept {
    const std::size_t bit = filter_bit(left, right);
    return !((whole_pairs_[bit / 64] >> bit % 64 & 1) |
             (partial_groups_[left].as_left & partial_groups_[right].as_right));
  }

  std::span<const std::uint64_t> whole_pairs_;  // a bit filter
  std::span<const Groups> partial_groups_;      // by code point, below U+10000
  simd::ByteSet leads_;
  TableReader owner_;
};

}  // namespace piecework
