#include "model/merge_table.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/parallel.hpp"

namespace piecework {
namespace {

constexpr std::uint64_t kEmptySlot = ~std::uint64_t{0};

// Where the grid holds most of the symbols that the first merges take and do not make.
Id grid_start_for(std::span<const Merge> merges) {
  std::set<Id> made, letters;
  for (const auto [left, right, result] : merges.first(std::min<std::size_t>(merges.size(), 4096))) {
    for (const Id side : {left, right}) {
      if (!made.contains(side)) letters.insert(side);
    }
    made.insert(result);
  }
  const auto held_from = [&](Id start) {
    return std::distance(letters.find(start), letters.lower_bound(start + MergeTable::kGridSide));
  };
  return letters.empty() ? 0 : std::ranges::max(letters, {}, held_from);
}

}  // namespace

void MergeTable::build(std::span<const Merge> merges, TableWriter& writer) {
  if (merges.size() >= kNoRank) throw Error(Error::kLimit, "A model may have at most 4,194,302 merges.");
  const bool results_rise =
      std::ranges::adjacent_find(merges, std::greater_equal{}, &Merge::result) == merges.end();
  std::vector<std::uint64_t> entries;
  std::vector<Id> results;
  for (const auto [left, right, result] : merges) {
    entries.push_back(pair_of(left, right) << 22 | (results_rise ? result : results.size()));
    if (!results_rise) results.push_back(result);
  }
  std::ranges::sort(entries, std::greater{});
  entries.erase(
      std::unique(entries.begin(), entries.end(), [](auto a, auto b) { return a >> 22 == b >> 22; }),
      entries.end());

  std::vector<Bucket> buckets(entries.size() / 4 + 1);
  std::vector<std::uint64_t> slots(entries.size() + entries.size() / 8 + 1);
  std::uint64_t seed = 0xD6E8FEB86659FD93;
  while (!try_to_place(entries, seed, buckets, slots)) seed *= kSpread;
  writer.array(buckets);
  writer.array(slots);
  writer.array(results);
  const Id grid_start = grid_start_for(merges);
  std::vector<std::uint32_t> grid(kGridSide * kGridSide, kNoRank);
  for (const std::uint64_t entry : entries) {
    const std::uint64_t left = (entry >> 43) - grid_start, right = (entry >> 22 & kIdLimit) - grid_start;
    if ((left | right) < kGridSide) grid[left * kGridSide + right] = entry & kNoRank;
  }
  writer.array(grid);
  writer.value(grid_start);
  writer.value(seed);
}

// The fullest buckets choose first, while most slots are free.
bool MergeTable::try_to_place(std::span<const std::uint64_t> entries, std::uint64_t seed,
                              std::span<Bucket> buckets, std::span<std::uint64_t> slots) {
  const auto left_of = [](std::uint64_t entry) { return static_cast<Id>(entry >> 43); };
  const auto right_of = [](std::uint64_t entry) { return static_cast<Id>(entry >> 22 & kIdLimit); };
  const auto hash_of = [&](std::uint64_t entry) {
    return MergeTable::hash_of(left_of(entry), right_of(entry), seed);
  };
  const auto bucket_of = [&](std::uint64_t entry) {
    return MergeTable::bucket_of(left_of(entry), right_of(entry), seed, buckets.size());
  };

  // A counting sort by bucket.
  std::vector<std::uint32_t> starts(buckets.size() + 1);
  for (const std::uint64_t entry : entries) ++starts[bucket_of(entry)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint64_t> sorted(entries.size());
  for (const std::uint64_t entry : entries) sorted[--starts[bucket_of(entry)]] = entry;
  const auto size_of = [&](std::size_t index) { return starts[index + 1] - starts[index]; };
  std::vector<std::size_t> order(buckets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, size_of);

  std::vector<bool> taken(slots.size());
  const auto fits = [&](std::span<const std::uint64_t> group, std::uint16_t pilot) {
    const auto slot = [&](std::size_t i) { return place_of(hash_of(group[i]), pilot, slots.size()); };
    std::size_t placed = 0;
    for (; placed < group.size() && !taken[slot(placed)]; ++placed) taken[slot(placed)] = true;
    if (placed == group.size()) return true;
    while (placed > 0) taken[slot(--placed)] = false;
    return false;
  };
  std::ranges::fill(slots, kEmptySlot);
  std::size_t tries = 0;
  for (const std::size_t index : order) {
    const auto members = std::span(sorted).subspan(starts[index], size_of(index));
    std::uint16_t pilot = 0;
    for (; !fits(members, pilot); poll_interrupt_at(++tries)) {
      if (++pilot == 0) return false;
    }
    buckets[index] = Bucket{pilot} << 16;
    for (const std::uint64_t entry : members) {
      slots[place_of(hash_of(entry), pilot, slots.size())] = entry;
      buckets[index] |= filter_bits(hash_of(entry));
    }
  }
  return true;
}

}  // namespace piecework
