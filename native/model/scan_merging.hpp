// The BPE loop for a short word.
#pragma once

#include <algorithm>

#include "model/heap_merging.hpp"

namespace piecework {

inline constexpr std::size_t kMostScanned = 62;  // with a guard on each side, a bit each in one word

// Merges a short word, a step at a time. It finds the first pair by a scan, and a symbol's neighbours in a
// mask of the living. `Merges` has `rank_of` and `result_of`, as a `MergeTable` does.
template <class Merges>
class Scan {
 public:
  Scan(const Merges& merges, std::span<Symbol> symbols) noexcept
      : merges_(merges),
        symbols_(symbols.data()),
        count_(static_cast<std::uint32_t>(symbols.size())),
        living_(low_bits(count_ + 1) << 1 | 1) {
    ids_[0] = ids_[count_ + 1] = kNoSymbol;
    for (std::uint32_t i = 0; i < count_; ++i) ids_[i + 1] = symbols[i].id;
    for (std::uint32_t i = 1; i < count_; ++i) rate(i, i + 1);
    std::fill_n(pairs_ + count_, kWidth, kNoPair);
  }

  // False if nothing is left to merge.
  PIECEWORK_ALWAYS_INLINE bool step(MergeOrder order) noexcept {
    Priority best = first_pair();
    if (order == MergeOrder::kInRounds && rank_of(best) < last_rank_) best = rest_of_round(best);
    const std::uint32_t rank = last_rank_ = rank_of(best);
    if (rank == kNoRank) return false;
    const std::uint32_t left = place_of(best), right = after(left),
                        before = 63 - std::countl_zero((living_ & low_bits(left)) | 1);
    ids_[left] = merges_.result_of(rank);
    living_ ^= std::uint64_t{1} << right;
    pairs_[right] = kNoPair;
    rate(before, left);
    rate(left, after(left));
    return true;
  }

  std::span<Symbol> finish() const noexcept {
    std::size_t kept = 0;
    for (std::uint32_t place = 1; place <= count_;) {
      const std::uint32_t next = after(place);
      symbols_[kept++] = {ids_[place], symbols_[next - 2].end};
      place = next;
    }
    return {symbols_, kept};
  }

 private:
  // A pair's rank and place. The least is merged first.
  using Priority = std::uint32_t;

  static constexpr Priority priority_of(std::uint32_t rank, std::uint32_t place) noexcept {
    return rank << 6 | place;
  }
  static std::uint32_t rank_of(Priority pair) noexcept { return pair >> 6; }
  static std::uint32_t place_of(Priority pair) noexcept { return pair & 63; }

  static constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
  static constexpr Priority kNoPair = priority_of(kNoRank, 0);

  static constexpr std::uint32_t kWidth = 16;  // most words take one round of the scan

  void rate(std::uint32_t left, std::uint32_t right) noexcept {
    pairs_[left] = priority_of(merges_.rank_of(ids_[left], ids_[right]), left);
  }

  std::uint32_t after(std::uint32_t place) const noexcept {
    return std::countr_zero((living_ & ~std::uint64_t{1} << place) | std::uint64_t{1} << 63);
  }

  // As a tree, so that few comparisons wait for another.
  template <std::size_t kCount>
  static Priority least_of(const Priority* at) noexcept {
    if constexpr (kCount == 1) {
      return *at;
    } else {
      return std::min(least_of<kCount / 2>(at), least_of<kCount / 2>(at + kCount / 2));
    }
  }

  Priority first_pair() const noexcept {
    Priority least = least_of<kWidth>(pairs_ + 1);
    for (std::uint32_t at = 1 + kWidth; at < count_; at += kWidth) {
      least = std::min(least, least_of<kWidth>(pairs_ + at));
    }
    return least;
  }

  Priority rest_of_round(Priority otherwise) const noexcept {
    const Priority* const end = pairs_ + count_;
    const Priority* const next = std::ranges::find(pairs_ + 1, end, last_rank_, rank_of);
    return next == end ? otherwise : *next;
  }

  const Merges& merges_;
  Symbol* symbols_;
  std::uint32_t count_, last_rank_ = 0;
  std::uint64_t living_;
  Priority pairs_[kMostScanned + kWidth];
  Id ids_[kMostScanned + 2];
};

template <class Merges>
std::span<Symbol> merge_by_scan(const Merges& merges, std::span<Symbol> symbols, MergeOrder order) {
  Scan<Merges> scan(merges, symbols);
  while (scan.step(order)) continue;
  return scan.finish();
}

// By the loop that suits the length.
template <class Merges>
std::span<Symbol> merge_whole(const Merges& merges, std::span<Symbol> symbols, MergeOrder order) {
  if (symbols.size() < 2) return symbols;
  return symbols.size() > kMostScanned ? merge_by_heap(merges, symbols, order)
                                       : merge_by_scan(merges, symbols, order);
}

}  // namespace piecework
