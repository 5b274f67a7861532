// The BPE loop: join the adjacent pair of lowest rank, the leftmost on a tie, until none is left.
#pragma once

#include "base/buffer.hpp"
#include "model/merge_table.hpp"

namespace piecework {

struct Symbol {
  Id id;
  std::uint32_t end;  // where it ends in the word
};

enum class MergeOrder {
  kOneAtATime,
  kInRounds,  // all occurrences of a pair are joined before any pair that they make is looked at
};

// Merges in place, and returns the symbols that are left. Takes about linear time on a word of any length.
std::span<Symbol> merge(const MergeTable& merges, std::span<Symbol> symbols,
                        MergeOrder order = MergeOrder::kOneAtATime);

inline constexpr std::size_t kMostTogether = 16;

// As `merge` on each word, but in turns: while one waits for the table, the others work.
void merge_together(const MergeTable& merges, std::span<std::span<Symbol>> words, MergeOrder order);

// A model's `encode_many`. `spell(word, room)` writes a word's first symbols, at most one a byte, and returns
// them. `emit(symbols, word)` turns the merged ones into `ids`.
template <class Spell, class Emit>
void merge_words(const MergeTable& merges, MergeOrder order, std::span<const std::string_view> words,
                 const Buffer<Id>& ids, std::uint32_t* ends, Spell&& spell, Emit&& emit) {
  const std::size_t first = ids.size();
  while (!words.empty()) {
    const auto some = words.first(std::min(words.size(), kMostTogether));
    words = words.subspan(some.size());
    std::size_t size = 0;
    for (const std::string_view word : some) size += word.size();
    Scratch<Symbol, 1024> room(size);
    std::span<Symbol> symbols[kMostTogether];
    for (std::size_t i = 0, at = 0; i < some.size(); at += some[i++].size())
      symbols[i] = spell(some[i], &room[at]);
    merge_together(merges, {symbols, some.size()}, order);
    for (std::size_t i = 0; i < some.size(); ++i) {
      emit(symbols[i], some[i]);
      *ends++ = static_cast<std::uint32_t>(ids.size() - first);
    }
  }
}

}  // namespace piecework
