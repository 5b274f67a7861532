#include "model/token_merging.hpp"

#include <algorithm>

#include "model/scan_merging.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;

constexpr std::size_t kTogether = 64;

// A table of merges that can be added to.
class GrowingMerges {
 public:
  GrowingMerges(std::size_t most, std::span<const Id> results) : results_(results) {
    slots_.resize(std::bit_ceil(2 * most + 1));
    std::ranges::fill(slots_, kEmpty);
  }

  void add(Id left, Id right, std::uint32_t rank) noexcept {
    const std::uint64_t pair = MergeTable::pair_of(left, right);
    slots_[place_of(pair)] = pair << 22 | rank;
  }

  void send_for(std::uint64_t pair) const noexcept { prefetch(&slots_[home_of(pair)]); }
  std::uint32_t rank_of(std::uint64_t pair) const noexcept { return slots_[place_of(pair)] & kNoRank; }
  std::uint32_t rank_of(Id left, Id right) const noexcept {
    return rank_of(MergeTable::pair_of(left, right));
  }
  Id result_of(std::uint32_t rank) const noexcept {
    return results_.empty() ? static_cast<Id>(rank) : results_[rank];
  }

 private:
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};

  std::size_t home_of(std::uint64_t pair) const noexcept {
    return (pair * kSpread >> 32) * slots_.size() >> 32;
  }
  std::size_t place_of(std::uint64_t pair) const noexcept {
    std::size_t place = home_of(pair);
    // One branch for both ends of the search, as which it will be cannot be predicted.
    while (std::min(~slots_[place], slots_[place] >> 22 ^ pair) != 0)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  std::span<const Id> results_;
  Buffer<std::uint64_t> slots_;
};

// Merges words in rounds: each makes one merge, and then all the new pairs are looked up together. A symbol's
// `end` holds the rank of its pair with the next.
class Rounds {
 public:
  explicit Rounds(const GrowingMerges& merges) : merges_(merges) {}

  void run(std::span<std::span<Symbol>> words) {
    for (std::span<Symbol>& word : words) {
      if (word.size() > kMostScanned) {
        word = merge_by_heap(merges_, word, MergeOrder::kOneAtATime);
      } else if (word.size() > 2) {
        for (std::size_t at = 0; at + 1 < word.size(); ++at) ask(&word[at]);
        active_.push_back(&word);
      }
    }
    while (!active_.empty()) {
      for (const auto [pair, rank] : asked_) *rank = merges_.rank_of(pair);
      asked_.clear();
      std::erase_if(active_, [&](std::span<Symbol>* word) { return !merge_once(*word); });
    }
  }

 private:
  void ask(Symbol* left) {
    const std::uint64_t pair = MergeTable::pair_of(left[0].id, left[1].id);
    merges_.send_for(pair);
    asked_.push_back({pair, &left->end});
  }

  // Returns whether there may be more to do. The last two are not joined, as their merge is not yet known.
  bool merge_once(std::span<Symbol>& word) {
    std::uint32_t best = ~0u;
    for (std::uint32_t at = 0; at + 1 < word.size(); ++at) best = std::min(best, word[at].end << 6 | at);
    const std::uint32_t rank = best >> 6, left = best % 64;
    if (rank == kNoRank) return false;
    word[left].id = merges_.result_of(rank);
    word = word.first(word.size() - 1);
    for (std::uint32_t at = 1; at < word.size(); ++at) word[at] = word.data()[at + (at > left)];
    if (word.size() == 2) return false;
    // At either end, the one new pair is asked for twice.
    ask(&word[left - (left > 0)]);
    ask(&word[left - (left + 1 == word.size())]);
    return true;
  }

  struct Question {
    std::uint64_t pair;
    std::uint32_t* rank;
  };

  const GrowingMerges& merges_;
  std::vector<std::span<Symbol>*> active_;
  Buffer<Question> asked_;
};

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
                      const RankMerges& rank) {
  GrowingMerges known(tokens.size(), results);
  Rounds rounds(known);
  std::vector<Symbol> rooms[kTogether];
  std::span<Symbol> parts[kTogether];
  for (const std::vector<std::uint32_t>& entries : entries_by_size(tokens)) {
    for (std::size_t first = 0; first < entries.size(); first += kTogether) {
      const auto some = std::span(entries).subspan(first, std::min(kTogether, entries.size() - first));
      if (first % 1024 == 0 || tokens.token_at(some[0]).size() > kMostScanned) poll_interrupt();
      std::string_view texts[kTogether];
      for (std::size_t i = 0; i < some.size(); ++i) prefetch((texts[i] = tokens.token_at(some[i])).data());
      for (std::size_t i = 0; i < some.size(); ++i) parts[i] = spell(texts[i], rooms[i]);
      rounds.run({parts, some.size()});
      Merge endings[kTogether];
      std::uint32_t ranks[kTogether];
      std::size_t count = 0;
      for (std::size_t i = 0; i < some.size(); ++i) {
        if (parts[i].size() != 2) continue;
        endings[count++] = {parts[i][0].id, parts[i][1].id, tokens.id_at(some[i])};
        known.send_for(MergeTable::pair_of(parts[i][0].id, parts[i][1].id));
      }
      rank({endings, count}, ranks);
      for (std::size_t i = 0; i < count; ++i) {
        if (ranks[i] != kNoRank) known.add(endings[i].left, endings[i].right, ranks[i]);
      }
    }
  }
}

}  // namespace piecework
