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

inline constexpr std::size_t kMostTogether = 96;

// As `merge` on each word, but in turns: while one waits for the table, the others work.
void merge_together(const MergeTable& merges, std::span<std::span<Symbol>> words);

}  // namespace piecework
