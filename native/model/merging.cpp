#include "model/merging.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/parallel.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
constexpr std::size_t kMostScanned = 62;  // with a guard on each side, a bit each in one word

// For short words: find the least (rank, place) by a scan, and a symbol's neighbours in a mask of the living.
template <MergeOrder kOrder>
std::span<Symbol> merge_by_scan(const MergeTable& merges, std::span<Symbol> symbols) {
  const auto count = static_cast<std::uint32_t>(symbols.size());
  Id ids[kMostScanned + 2];
  std::uint32_t pairs[kMostScanned + 6];  // rank << 6 | place
  const auto rate = [&](std::uint32_t left, std::uint32_t right) {
    pairs[left] = merges.rank_of(ids[left], ids[right]) << 6 | left;
  };
  const auto least_from = [&](std::uint32_t floor) {
    std::uint32_t even = ~0u, odd = ~0u;
    for (std::uint32_t i = 1; i < count; i += 4) {
      even = std::min(even, std::min(pairs[i] - floor, pairs[i + 2] - floor));
      odd = std::min(odd, std::min(pairs[i + 1] - floor, pairs[i + 3] - floor));
    }
    return std::min(even, odd) + floor;
  };

  ids[0] = ids[count + 1] = kNoSymbol;
  for (std::uint32_t i = 0; i < count; ++i) ids[i + 1] = symbols[i].id;
  for (std::uint32_t i = 1; i < count; ++i) rate(i, i + 1);
  std::fill_n(pairs + count, 4, kNoRank << 6);
  std::uint64_t living = low_bits(count + 1) << 1 | 1;
  const auto after = [&](std::uint32_t place) -> std::uint32_t {
    return std::countr_zero(living & ~std::uint64_t{1} << place);
  };

  for (std::uint32_t best = least_from(0); best >> 6 != kNoRank;) {
    const std::uint32_t rank = best >> 6, left = best & 63, right = after(left);
    ids[left] = merges.result_of(rank);
    living ^= std::uint64_t{1} << right;
    pairs[right] = kNoRank << 6;
    rate(63 - std::countl_zero(living & low_bits(left)), left);
    rate(left, after(left));
    if (kOrder == MergeOrder::kInRounds && (best = least_from(rank << 6)) >> 6 == rank) continue;
    best = least_from(0);
  }

  std::size_t kept = 0;
  for (std::uint32_t place = 1; place <= count;) {
    const std::uint32_t next = after(place);
    symbols[kept++] = {ids[place], symbols[next - 2].end};
    place = next;
  }
  return symbols.first(kept);
}

// For any length, in n log n: a linked list, and a heap whose stale entries are skipped.
std::span<Symbol> merge_by_heap(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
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

std::span<Symbol> merge_whole(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  if (symbols.size() < 2) return symbols;
  if (symbols.size() > kMostScanned) return merge_by_heap(merges, symbols, order);
  return order == MergeOrder::kInRounds ? merge_by_scan<MergeOrder::kInRounds>(merges, symbols)
                                        : merge_by_scan<MergeOrder::kOneAtATime>(merges, symbols);
}

// Merges a copy of a stretch. It remembers the last one, since a long word is often one thing repeated.
class Trial {
 public:
  Trial(const MergeTable& merges, MergeOrder order) : merges_(merges), order_(order) {}

  // The ends of the result count symbols of `stretch`.
  std::span<const Symbol> operator()(std::span<const Symbol> stretch) {
    if (std::ranges::equal(stretch, last_, {}, &Symbol::id, &Symbol::id)) return result_;
    last_ = stretch;
    copy_.resize(stretch.size());
    for (std::uint32_t i = 0; i < stretch.size(); ++i) copy_[i] = {stretch[i].id, i + 1};
    return result_ = merge_whole(merges_, copy_, order_);
  }

 private:
  const MergeTable& merges_;
  MergeOrder order_;
  std::span<const Symbol> last_, result_;
  std::vector<Symbol> copy_;
};

// A long word, window by window. Each window's last tokens are done again as the start of the next.
//
// Why it is exact: the first merge to cross between two tokens would also be made with those two alone, as
// the same merges precede it there. So tokens are the word's if each two neighbours, merged alone, come out
// as themselves. Inside a window that holds already, and where windows meet it is checked.
std::span<Symbol> merge_by_windows(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  constexpr std::size_t kNarrowest = 32, kRedone = 2, kCalmWindows = 16;
  Trial window(merges, order), junction(merges, order);
  std::vector<Symbol> tokens;  // their ends count symbols
  const auto done = [&](std::size_t leave_out = 0) -> std::size_t {
    return tokens.size() > leave_out ? tokens[tokens.size() - 1 - leave_out].end : 0;
  };
  const auto follows_last = [&](Symbol next) {
    const auto both = junction(symbols.subspan(done(1), done() - done(1) + next.end));
    return both.size() == 2 && both[1].end - both[0].end == next.end;
  };

  std::size_t width = kNarrowest, calm = 0, work = 0;
  for (std::size_t steps = 0; done() < symbols.size(); poll_interrupt_at(64 * ++steps)) {
    if ((work += width) > 16 * symbols.size()) return merge_whole(merges, symbols, order);
    const std::size_t begin = done(), size = std::min(width, symbols.size() - begin);
    auto found = window(symbols.subspan(begin, size));
    if (begin + size < symbols.size())
      found = found.first(found.size() > 2 * kRedone ? found.size() - kRedone : 0);
    if (!found.empty() && (tokens.empty() || follows_last(found[0]))) {
      for (const Symbol token : found)
        tokens.push_back({token.id, static_cast<std::uint32_t>(begin + token.end)});
      if (++calm >= kCalmWindows && found.size() > 8 * kRedone && width > kNarrowest) width /= 2, calm = 0;
      continue;
    }
    while (!found.empty() && !tokens.empty() && done() + width > begin) tokens.pop_back();
    width *= 2;
    calm = 0;
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) symbols[i] = {tokens[i].id, symbols[tokens[i].end - 1].end};
  return symbols.first(tokens.size());
}

}  // namespace

std::span<Symbol> merge(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  return symbols.size() <= kMostScanned ? merge_whole(merges, symbols, order)
                                        : merge_by_windows(merges, symbols, order);
}

}  // namespace piecework
