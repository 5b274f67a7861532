// An automaton's moves over two characters at once, which halves both passes. Real patterns are small enough.
//
// Why it is exact: each entry is two of the automaton's own moves, one after the other.
#pragma once

#include <vector>

#include "base/tables.hpp"

namespace piecework {

// moves[state][input] is the next state.
using Moves = std::vector<std::vector<std::uint32_t>>;

class PairMoves {
 public:
  static constexpr std::size_t kMostChars = 2048;

  // There is a cut before each character that leads to forward state `first_cutting` or a later one.
  static void build(const Moves& backward, const Moves& forward, std::size_t first_cutting,
                    TableWriter& writer);

  explicit PairMoves(TableReader& reader)
      : backward_(reader.array<std::uint32_t>()),
        forward_(reader.array<std::uint16_t>()),
        blank_(reader.value<std::uint8_t>()) {}

  // False for an automaton that is too large.
  explicit operator bool() const noexcept { return !backward_.empty(); }

  // The classes of a chunk come in, and a flag for each goes out: its top bit is set for a cut.
  struct Room {
    static constexpr std::ptrdiff_t kPart = kMostChars / 2 + 40;  // the kernels reach past the end

    std::uint8_t* classes() noexcept { return reinterpret_cast<std::uint8_t*>(parts); }
    std::uint8_t* flags() noexcept { return reinterpret_cast<std::uint8_t*>(parts + 2 * kPart); }

    std::uint16_t parts[3 * kPart];
  };

  // Runs both passes over `count` classes, from states numbered as in `build`. Returns the last forward
  // state.
  std::size_t run(Room& room, std::size_t count, std::size_t backward, std::size_t forward) const noexcept;

 private:
  // A backward move is where the next state's moves start, over where the forward moves for this pair do.
  // A forward move is the next state, and a flag in each byte.
  static constexpr std::uint16_t kFirstCut = 0x80, kSecondCut = 0x8000;

  std::span<const std::uint32_t> backward_;
  std::span<const std::uint16_t> forward_;
  std::uint8_t blank_;  // a further class that changes no state, to make a count even
};

}  // namespace piecework
