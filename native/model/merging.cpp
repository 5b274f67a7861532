#include "model/merging.hpp"

#include <algorithm>
#include <utility>

#include "model/scan_merging.hpp"

namespace piecework {
namespace {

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
  Buffer<Symbol> tokens;  // their ends count symbols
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
    while (!found.empty() && !tokens.empty() && done() + width > begin) tokens.resize(tokens.size() - 1);
    width *= 2;
    calm = 0;
  }
  for (std::size_t i = 0; i < tokens.size(); poll_interrupt_at(++i)) {
    symbols[i] = {tokens[i].id, symbols[tokens[i].end - 1].end};
  }
  return symbols.first(tokens.size());
}

}  // namespace

std::span<Symbol> merge(const MergeTable& merges, std::span<Symbol> symbols, MergeOrder order) {
  return symbols.size() <= kMostScanned ? merge_whole(merges, symbols, order)
                                        : merge_by_windows(merges, symbols, order);
}

}  // namespace piecework
