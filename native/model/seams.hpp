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

  // `leads` has the first bytes of the three-byte characters that seams are sought in front of.
  // `whole_words` are the tokens that merging never makes, but that a word which spells one becomes.
  static void build(std::span<const Sides> merges, const Vocab& whole_words, simd::ByteSet leads,
                    TableWriter& writer);

  explicit Seams(TableReader& reader)
      : pairs_(reader.array<std::uint64_t>()),
        word_bits_(std::countr_zero(pairs_.size())),
        partial_groups_(reader.array<Groups>()),
        leads_(reader.value<simd::ByteSet>()),
        filtered_leads_(reader.value<simd::ByteSet>()),
        edge_groups_(reader.value<std::uint16_t>()),
        owner_(reader) {}

  void mark(std::string_view text, Bitmap& cuts) const override;

  // Whether a merge may join a part of one of these neighbours to the other, or to a part of it.
  bool may_join_parts(char32_t left, char32_t right) const noexcept {
    return (left | right) > 0xFFFF || shared_groups(left, right);
  }

 private:
  // Merges of partial characters are dealt into 16 groups. A character has the bits of those that it fits.
  struct Groups {
    std::uint16_t as_left, as_right;
  };

  unsigned shared_groups(char32_t left, char32_t right) const noexcept {
    return partial_groups_[left].as_left & partial_groups_[right].as_right;
  }

  // A Bloom filter with both bits of a pair in one word. A pair is its UTF-8, in the top six bytes.
  struct Probe {
    std::size_t word;
    int first, second;
  };
  static constexpr int kMostWordBits = 16;
  static Probe probe_of(std::uint64_t pair, int word_bits) noexcept {
    const std::uint64_t hash = pair * kSpread;
    return {hash >> (64 - word_bits), static_cast<int>(hash >> 42 & 63), static_cast<int>(hash >> 36 & 63)};
  }
  std::uint64_t may_join(std::uint64_t pair) const noexcept {
    const auto [word, first, second] = probe_of(pair, word_bits_);
    return pairs_[word] >> first & pairs_[word] >> second & 1;
  }

  std::span<const std::uint64_t> pairs_;
  int word_bits_;
  std::span<const Groups> partial_groups_;  // by code point, below U+10000
  simd::ByteSet leads_;
  simd::ByteSet filtered_leads_;  // after a three-byte character, the filter answers for these,
  std::uint16_t edge_groups_;     // along with the groups that guard the ends of whole words
  TableReader owner_;
};

}  // namespace piecework
