// The merges of a BPE model, in a perfect hash: a look-up is two loads and no branch.
//
// A pair's hash picks a bucket, and the bucket's pilot moves it to a slot that no other pair has (PTHash).
// The slot holds the pair and its rank in one word, so a pair that is no merge is told by its own bits.
// Most pairs are none. A small filter in the bucket stops those before they fetch a slot from far memory.
#pragma once

#include <array>

#include "model/string_table.hpp"

namespace piecework {

// Stands for a character that is in no merge.
inline constexpr Id kNoSymbol = kIdLimit;

struct Merge {
  Id left, right, result;
};

class MergeTable {
 public:
  static constexpr std::uint32_t kNoRank = (1 << 22) - 1;

  // In order of rank. A repeated pair takes its last rank.
  static void build(std::span<const Merge> merges, TableWriter& writer);

  explicit MergeTable(TableReader& reader)
      : buckets_(reader.array<Bucket>()),
        slots_(reader.array<std::uint64_t>()),
        results_(reader.array<Id>()),
        grid_(reader.array<std::uint32_t>()),
        grid_start_(reader.value<Id>()),
        seed_(reader.value<std::uint64_t>()) {}

  // A look-up in two parts, for a caller that has other work to do while the slot comes from memory.
  const std::uint64_t* slot_of(std::uint64_t pair) const noexcept {
    const std::uint64_t hash = pair * seed_;
    const Bucket bucket = buckets_[scale(hash, buckets_.size())];
    const std::size_t passes = (filter_bits(hash) & ~bucket.filter) == 0;
    return &slots_[place_of(hash, bucket.pilot, slots_.size()) & -passes];
  }
  static std::uint32_t rank_in(const std::uint64_t* slot, std::uint64_t pair) noexcept {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(*slot ^ pair << 22, kNoRank));
  }

  // Ranks order the merges, but need not be their places in the list.
  std::uint32_t rank_of(Id left, Id right) const noexcept {
    return rank_in(slot_of(pair_of(left, right)), pair_of(left, right));
  }

  // Words mostly start as bytes or letters, whose ids lie together. Their pairs are also in a plain grid.
  static constexpr std::uint32_t kGridSide = 256;
  bool is_in_grid(Id left, Id right) const noexcept {
    return static_cast<std::uint32_t>((left - grid_start_) | (right - grid_start_)) < kGridSide;
  }
  std::uint32_t rank_in_grid(Id left, Id right) const noexcept {
    return grid_[(left - grid_start_) * kGridSide + (right - grid_start_)];
  }

  // Where results rise with their ranks, as in most vocabularies, the result is the rank: a load saved.
  Id result_of(std::uint32_t rank) const noexcept {
    return results_.empty() ? static_cast<Id>(rank) : results_[rank];
  }

  static std::uint64_t pair_of(Id left, Id right) noexcept {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 21 | static_cast<std::uint32_t>(right);
  }

 private:
  struct Bucket {
    std::uint16_t pilot, filter;
  };

  static unsigned filter_bits(std::uint64_t hash) noexcept {
    static constexpr auto kTwoBits = [] {
      std::array<std::uint16_t, 256> bits{};
      for (unsigned i = 0; i < 256; ++i) bits[i] = static_cast<std::uint16_t>(1 << i % 16 | 1 << i / 16);
      return bits;
    }();
    return kTwoBits[hash >> 32 & 0xFF];
  }
  static std::size_t scale(std::uint64_t hash, std::size_t count) noexcept {
    return (hash >> 32) * count >> 32;
  }
  static std::size_t place_of(std::uint64_t hash, std::uint64_t pilot, std::size_t slot_count) noexcept {
    return scale((hash ^ hash >> 29) * (kSpread + (pilot << 33)), slot_count);
  }
  static bool try_to_place(std::span<const std::uint64_t> entries, std::uint64_t seed,
                           std::span<Bucket> buckets, std::span<std::uint64_t> slots);

  std::span<const Bucket> buckets_;
  std::span<const std::uint64_t> slots_;  // pair << 22 | rank
  std::span<const Id> results_;
  std::span<const std::uint32_t> grid_;
  Id grid_start_;
  std::uint64_t seed_;
};

}  // namespace piecework
