// The merges of a BPE model, in a perfect hash: a look-up is two loads and no branch.
//
// A pair's hash picks a bucket, and the bucket's pilot moves it to a slot that no other pair has (PTHash).
// The slot holds the pair and its rank in one word, so a pair that is no merge is told by its own bits.
// Most pairs are none. A small filter in the bucket stops those before they fetch a slot from far memory.
#pragma once

#include "model/string_table.hpp"
#include "simd/levels.hpp"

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

  // Ranks order the merges, but need not be their places in the list.
  std::uint32_t rank_of(Id left, Id right) const noexcept {
    const Bucket bucket = buckets_[bucket_of(left, right, seed_, buckets_.size())];
    return rank_in(slots_[slot_of(left, right, bucket)], left, right);
  }

  // `rank_of` for `count` pairs. Its steps are loops of their own, so that the sums become vector code and
  // the waits for memory overlap.
  template <std::size_t kMost>
  void rank_each(const Id (&lefts)[kMost], const Id (&rights)[kMost], std::size_t count,
                 std::uint32_t (&ranks)[kMost]) const noexcept {
    const MergeTable table = *this;  // a copy that no store can change stays in registers
    const std::size_t all = simd::in_whole_vectors(count);
    std::uint32_t places[kMost];
    Bucket buckets[kMost];
    std::uint64_t slots[kMost];
    for (std::size_t i = 0; i < all; ++i)
      places[i] = bucket_of(lefts[i], rights[i], table.seed_, table.buckets_.size());
    gather(table.buckets_.data(), places, count, buckets);
    for (std::size_t i = 0; i < all; ++i) places[i] = table.slot_of(lefts[i], rights[i], buckets[i]);
    gather(table.slots_.data(), places, count, slots);
    for (std::size_t i = 0; i < all; ++i) ranks[i] = rank_in(slots[i], lefts[i], rights[i]);
  }

  // Words mostly start as bytes or letters, whose ids lie together. Their pairs are also in a plain grid.
  static constexpr std::uint32_t kGridSide = 256;
  struct Grid {
    const std::uint32_t* ranks;
    Id start;

    bool has(Id left, Id right) const noexcept {
      return static_cast<std::uint32_t>((left - start) | (right - start)) < kGridSide;
    }
    std::uint32_t rank_of(Id left, Id right) const noexcept {
      return ranks[(left - start) * kGridSide + (right - start)];
    }
  };
  Grid grid() const noexcept { return {grid_.data(), grid_start_}; }

  // Where results rise with their ranks, as in most vocabularies, the result is the rank: a load saved.
  Id result_of(std::uint32_t rank) const noexcept {
    return results_.empty() ? static_cast<Id>(rank) : results_[rank];
  }

  static std::uint64_t pair_of(Id left, Id right) noexcept {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 21 | static_cast<std::uint32_t>(right);
  }

 private:
  using Bucket = std::uint32_t;  // a pilot of 16 bits, over a filter of 16

  // All in 32 bits, which vector code can multiply.
  static std::uint32_t scale(std::uint32_t hash, std::size_t count) noexcept {
    return static_cast<std::uint32_t>(std::uint64_t{hash} * static_cast<std::uint32_t>(count) >> 32);
  }
  static std::uint32_t hash_of(std::uint32_t left, std::uint32_t right, std::uint64_t seed) noexcept {
    return left * static_cast<std::uint32_t>(seed) + right * static_cast<std::uint32_t>(seed >> 32 | 1);
  }
  static std::uint32_t bucket_of(Id left, Id right, std::uint64_t seed, std::size_t count) noexcept {
    return scale(hash_of(left, right, seed * kSpread), count);
  }
  static std::uint32_t filter_bits(std::uint32_t hash) noexcept {
    return 1u << (hash >> 28) | 1u << (hash >> 24 & 15);
  }
  static std::uint32_t place_of(std::uint32_t hash, std::uint32_t pilot, std::size_t slot_count) noexcept {
    return scale((hash ^ pilot * 0x85EBCA6B) * 0x9E3779B1, slot_count);
  }
  std::uint32_t slot_of(Id left, Id right, Bucket bucket) const noexcept {
    const std::uint32_t hash = hash_of(left, right, seed_);
    return place_of(hash, bucket >> 16, slots_.size()) & -std::uint32_t{(filter_bits(hash) & ~bucket) == 0};
  }
  static std::uint32_t rank_in(std::uint64_t slot, std::uint32_t left, std::uint32_t right) noexcept {
    const std::uint32_t low = static_cast<std::uint32_t>(slot) ^ right << 22,
                        high = static_cast<std::uint32_t>(slot >> 32) ^ (left << 11 | right >> 10);
    return std::min(low | -std::uint32_t{high != 0}, kNoRank);
  }
  template <class T>
  static void gather(const T* table, const std::uint32_t* places, std::size_t count, T* to) noexcept {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) to[i] = table[places[i]];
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
