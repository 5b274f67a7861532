// The BPE loop for a word of any length, in n log n: a linked list, and a heap whose stale entries are
// skipped.
#pragma once

#include <queue>
#include <utility>

#include "base/parallel.hpp"
#include "model/merging.hpp"

namespace piecework {

// `merges` has `rank_of` and `result_of`, as a `MergeTable` does.
template <class Merges>
std::span<Symbol> merge_by_heap(const Merges& merges, std::span<Symbol> symbols, MergeOrder order) {
  constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
  struct Link {
    std::uint32_t previous, next, rank;
  };
  const auto count = static_cast<std::uint32_t>(symbols.size());
  std::vector<Link> links(count);
  std::vector<std::uint64_t> fresh;  // rank << 32 | place
  const auto rate = [&](std::uint32_t left) {
    const std::uint32_t right = links[left].next;
    links[left].rank = right < count ? merges.rank_of(symbols[left].id, symbols[right].id) : kNoRank;
    if (links[left].rank != kNoRank) fresh.push_back(std::uint64_t{links[left].rank} << 32 | left);
  };
  for (std::uint32_t i = 0; i < count; ++i) {
    links[i] = {i - 1, i + 1, kNoRank};
    rate(i);
    poll_interrupt_at(i);
  }

  std::priority_queue heap(std::greater{}, std::exchange(fresh, {}));
  for (std::size_t steps = 0; !heap.empty(); poll_interrupt_at(++steps)) {
    const auto rank = static_cast<std::uint32_t>(heap.top() >> 32),
               left = static_cast<std::uint32_t>(heap.top());
    heap.pop();
    if (links[left].rank == rank) {
      const std::uint32_t right = links[left].next, next = links[right].next;
      symbols[left] = {merges.result_of(rank), symbols[right].end};
      links[right].rank = kNoRank;
      links[left].next = next;
      if (next < count) links[next].previous = left;
      if (left > 0) rate(links[left].previous);
      rate(left);
    }
    if (order == MergeOrder::kInRounds && !heap.empty() && heap.top() >> 32 == rank) continue;
    for (; !fresh.empty(); fresh.pop_back()) heap.push(fresh.back());
  }

  std::size_t kept = 0;
  for (std::uint32_t place = 0; place < count; place = links[place].next) symbols[kept++] = symbols[place];
  return symbols.first(kept);
}

}  // namespace piecework
