// Seams: the places between two characters that no merge can cross.
//
// The first merge to cross a place joins a symbol that ends there to one that starts there. If no merge has
// those two characters in its middle, the two sides encode on their own. A Chinese clause seldom repeats, but
// the fragments between its seams do, so the word cache works on them.
//
// Both tests may report a merge where there is none, which only loses a cut.
#pragma once

#include <vector>

#include "model/string_table.hpp"
#include "pipeline/cutter.hpp"
#include "simd/kernels.hpp"

namespace piecework {

class Seams final : public Cutter {
 public:
  // The bytes of a merge's two sides.
  struct Sides {
    std::string_view left, right;
  };

  // Seams are sought between three-byte characters whose first bytes are in `leads`.
  // `whole_words` are the tokens that merging never makes, but that a word which spells one becomes.
  static void build(std::span<const Sides> merges, const Vocab& whole_words, simd::ByteSet leads,
                    TableWriter& writer);

  explicit Seams(TableReader& reader)
      : pairs_(reader.array<std::uint64_t>()),
        word_bits_(std::countr_zero(pairs_.size())),
        partial_groups_(reader.array<Groups>()),
        leads_(reader.value<simd::ByteSet>()),
        partial_ends_(reader.value<simd::ByteSet>()),
        partial_leads_(reader.value<simd::ByteSet>()),
        edges_(reader.array<std::uint8_t>()),
        owner_(reader) {}

  void mark(std::string_view text, Bitmap& cuts) const override;

  // Merges of partial characters are dealt into 16 groups. A character has the bits of those that it fits.
  struct Groups {
    std::uint16_t as_left, as_right;
  };
  const Groups* partial_groups() const noexcept { return partial_groups_.data(); }

  // Whether a merge may join a part of one of these neighbours to the other, or to a part of it.
  bool may_join_parts(char32_t left, char32_t right) const noexcept {
    return (left | right) > 0xFFFF || partial_groups_[left].as_left & partial_groups_[right].as_right;
  }

 private:
  template <bool kHasEdges>
  void mark_all(std::string_view text, std::uint64_t* cuts) const;

  // Of the pairs of characters that merges join: a Bloom filter with both bits of a pair in one word.
  std::span<const std::uint64_t> pairs_;
  int word_bits_;
  std::span<const Groups> partial_groups_;  // by code point, below U+10000
  simd::ByteSet leads_;
  simd::ByteSet partial_ends_, partial_leads_;  // the bytes around the middle of merges that the filter lacks
  std::span<const std::uint8_t> edges_;  // by hash, the first and last pairs of whole words; empty for none
  TableReader owner_;
};

}  // namespace piecework
