#include "model/token_merging.hpp"

#include <algorithm>

#include "model/scan_merging.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;

// A table of merges that can be added to, with the look-ups of a `MergeTable`.
class GrowingMerges {
 public:
  GrowingMerges(std::size_t most, std::span<const Id> results) : results_(results) {
    slots_.resize(std::bit_ceil(most + most / 2 + 1));
    std::ranges::fill(slots_, kEmpty);
    filter_.resize(slots_.size() / 8 + 1);
  }

  void add(Id left, Id right, std::uint32_t rank) noexcept {
    const std::uint64_t pair = MergeTable::pair_of(left, right);
    slots_[place_of(pair)] = pair << 22 | rank;
    filter_[home_of(pair) / 8] |= filter_bits(pair);
    if (std::max(left, right) < kGridSide) grid_[left * kGridSide + right] = rank;
  }

  void begin(MergeTable::Lookup& lookup, Id left, Id right) const noexcept {
    const std::uint64_t pair = lookup.pair = MergeTable::pair_of(left, right);
    const std::size_t home = home_of(pair);
    prefetch(lookup.slot = filter_bits(pair) & ~filter_[home / 8] ? &kEmpty : &slots_[home]);
  }
  void aim(MergeTable::Lookup& lookup) const noexcept {
    if ((*lookup.slot != kEmpty) & (*lookup.slot >> 22 != lookup.pair))
      lookup.slot = &slots_[place_of(lookup.pair)];
  }
  std::uint32_t rank_of(Id left, Id right) const noexcept {
    return slots_[place_of(MergeTable::pair_of(left, right))] & kNoRank;
  }
  std::uint32_t rank_in_grid(Id left, Id right) const noexcept { return grid_[left * kGridSide + right]; }
  Id result_of(std::uint32_t rank) const noexcept {
    return results_.empty() ? static_cast<Id>(rank) : results_[rank];
  }

 private:
  static constexpr Id kGridSide = MergeTable::kGridSide;
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};

  static std::uint32_t filter_bits(std::uint64_t pair) noexcept {
    const std::uint64_t hash = pair * kSpread;
    return 1u << (hash >> 32) % 32 | 1u << (hash >> 37) % 32;
  }
  std::size_t home_of(std::uint64_t pair) const noexcept {
    return (pair * kSpread >> 32) * slots_.size() >> 32;
  }
  std::size_t place_of(std::uint64_t pair) const noexcept {
    std::size_t place = home_of(pair);
    while (slots_[place] != kEmpty && slots_[place] >> 22 != pair) place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  std::span<const Id> results_;
  Buffer<std::uint64_t> slots_;
  std::vector<std::uint32_t> filter_;  // most pairs are no merge, and it stops those in near memory
  std::vector<std::uint32_t> grid_ = std::vector(kGridSide * kGridSide, kNoRank);
};

// In turns: while one word waits for the table, the others work.
void merge_in_turns(const GrowingMerges& merges, std::span<std::span<Symbol>> words) {
  Scan<GrowingMerges> scans[kMostTogether];
  Scan<GrowingMerges>* active[kMostTogether];
  std::size_t count = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].size() < 2 || words[i].size() > kMostScanned) {
      words[i] = merge_whole(merges, words[i], MergeOrder::kOneAtATime);
    } else {
      (active[count++] = &scans[i])->start(merges, words[i]);
    }
  }
  for (auto* scan : std::span(active, count)) scan->aim_all(merges);
  for (auto* scan : std::span(active, count)) scan->rank_pairs();
  while (count > 0) {
    for (auto* scan : std::span(active, std::exchange(count, 0))) {
      if (scan->step(merges, MergeOrder::kOneAtATime)) {
        active[count++] = scan;
      } else {
        words[scan - scans] = scan->finish();
      }
    }
    for (auto* scan : std::span(active, count)) scan->aim(merges);
  }
}

std::vector<std::vector<std::uint32_t>> entries_by_size(const StringTable& tokens) {
  std::vector<std::vector<std::uint32_t>> entries;
  for (std::uint32_t entry = 0; entry < tokens.size(); ++entry) {
    const std::size_t size = tokens.token_at(entry).size();
    if (size >= entries.size()) entries.resize(size + 1);
    entries[size].push_back(entry);
  }
  return entries;
}

}  // namespace

void merge_each_token(const StringTable& tokens, std::span<const Id> results, const SpellToken& spell,
                      const JoinParts& join) {
  GrowingMerges known(tokens.size(), results);
  std::vector<Symbol> rooms[kMostTogether];
  std::span<Symbol> parts[kMostTogether];
  for (const std::vector<std::uint32_t>& entries : entries_by_size(tokens)) {
    for (std::size_t first = 0; first < entries.size(); first += kMostTogether) {
      const auto some = std::span(entries).subspan(first, std::min(kMostTogether, entries.size() - first));
      if (first % 1024 == 0 || tokens.token_at(some[0]).size() > kMostScanned) poll_interrupt();
      for (std::size_t i = 0; i < some.size(); ++i) parts[i] = spell(tokens.token_at(some[i]), rooms[i]);
      merge_in_turns(known, {parts, some.size()});
      for (std::size_t i = 0; i < some.size(); ++i) {
        const std::uint32_t rank = join(some[i], parts[i]);
        if (rank != kNoRank) known.add(parts[i][0].id, parts[i][1].id, rank);
      }
    }
  }
}

}  // namespace piecework
