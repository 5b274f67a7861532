// One pass of an automaton over an array.
//
// Each move waits for the one before, so several lanes of the input run side by side, all but the first from
// a guess. Each is then redone from its true state until that meets the guessed run, which is mostly at once.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "base/bytes.hpp"

namespace piecework {

enum Direction { kBackward = -1, kForward = 1 };

inline constexpr std::ptrdiff_t kLanes = 6;

// Apart from the rest, so that it has all registers to itself.
template <Direction kStep, std::ptrdiff_t kToOutput, class Item, class Move, std::ptrdiff_t... kLane>
PIECEWORK_NO_INLINE auto run_lanes(std::size_t guess, Item* input, std::ptrdiff_t lane, Move move,
                                   std::integer_sequence<std::ptrdiff_t, kLane...>) {
  std::size_t states[] = {((void)kLane, guess)...};
  const auto step = [move](std::size_t& state, Item* at) { at[kToOutput] = move(state, *at); };
  for (Item *at = input, *end = input + lane; at != end; at += kStep)
    (step(states[kLane], at + kLane * lane), ...);
  return std::array{states[kLane]...};
}

// The output of an item lies `kToOutput` after it. It is `move(state, item)`, which also changes the state,
// and must tell which state it left. Returns the last state.
template <Direction kStep, std::ptrdiff_t kToOutput, class Item, class Move>
std::size_t pass(std::size_t state, Item* input, std::ptrdiff_t count, Move move) {
  constexpr std::ptrdiff_t kShortestLane = 3;
  if (kStep == kBackward) input += count - 1;
  std::ptrdiff_t at = 0;
  const auto stays = [&](Item& item) {
    const Item output = move(state, item);
    return output == std::exchange((&item)[kToOutput], output);
  };
  if (count >= kLanes * kShortestLane) {
    const std::ptrdiff_t lane = count / kLanes * kStep;
    const auto lasts = run_lanes<kStep, kToOutput>(state, input, lane, move,
                                                   std::make_integer_sequence<std::ptrdiff_t, kLanes>());
    state = lasts[0];
    for (std::ptrdiff_t redone = 1; redone < kLanes; ++redone) {
      for (at = redone * lane; at != (redone + 1) * lane && !stays(input[at]);) at += kStep;
      if (at != (redone + 1) * lane) state = lasts[redone];
    }
    at = kLanes * lane;
  }
  for (; at != count * kStep; at += kStep) input[at + kToOutput] = move(state, input[at]);
  return state;
}

}  // namespace piecework
