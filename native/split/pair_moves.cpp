#include "split/pair_moves.hpp"

#include "simd/levels.hpp"
#include "split/lanes.hpp"

namespace piecework {

void PairMoves::build(const Moves& backward, const Moves& forward, std::size_t first_cutting,
                      TableWriter& writer) {
  constexpr std::size_t kMostEntries = 1 << 16, kNoRow = kMostEntries;
  const std::size_t blank = backward[0].size(), side = blank + 1, no_state = backward.size();
  std::vector<std::uint32_t> backward_moves;
  std::vector<std::uint16_t> forward_moves;
  if (backward.size() * side * side <= kMostEntries && forward.size() <= kFirstCut && blank < 256) {
    std::vector<std::size_t> forward_rows(backward.size() * (no_state + 1), kNoRow);
    const auto forward_row = [&](std::size_t first, std::size_t second) {
      std::size_t& row = forward_rows[first * (no_state + 1) + second];
      if (row != kNoRow) return row;
      row = forward_moves.size();
      for (const auto& moves : forward) {
        const std::size_t between = moves[first],
                          last = second == no_state ? between : forward[between][second];
        forward_moves.push_back(static_cast<std::uint16_t>(last | (between >= first_cutting ? kFirstCut : 0) |
                                                           (last >= first_cutting ? kSecondCut : 0)));
      }
      return row;
    };
    backward_moves.resize(backward.size() * side * side);
    for (std::size_t later = 0; later < backward.size(); ++later) {
      for (std::size_t second = 0; second < side; ++second) {
        const std::size_t between = second == blank ? later : backward[later][second];
        for (std::size_t first = 0; first < blank; ++first) {
          const std::size_t here = backward[between][first];
          backward_moves[(later * side + second) * side + first] = static_cast<std::uint32_t>(
              here * side * side << 16 | forward_row(here, second == blank ? no_state : between));
        }
      }
    }
  }
  if (forward_moves.size() > kMostEntries) backward_moves = {}, forward_moves = {};
  writer.array(backward_moves);
  writer.array(forward_moves);
  writer.value(static_cast<std::uint8_t>(blank));
}

std::size_t PairMoves::run(Room& room, std::size_t count, std::size_t backward,
                           std::size_t forward) const noexcept {
  const std::size_t side = blank_ + 1, pair_count = (count + 1) / 2;
  room.classes()[count] = blank_;
  simd::at_best_level([pairs = std::span(room.parts, pair_count), side] {
    for (std::uint16_t& pair : pairs) pair = static_cast<std::uint16_t>((pair >> 8) * side + (pair & 0xFF));
  });
  pass<kBackward, Room::kPart>(backward * side * side, room.parts, pair_count,
                               [moves = backward_.data()](std::size_t& row, std::size_t pair) {
                                 const std::uint32_t move = moves[row + pair];
                                 row = move >> 16;
                                 return static_cast<std::uint16_t>(move);
                               });
  return pass<kForward, Room::kPart>(forward, room.parts + Room::kPart, pair_count,
                                     [moves = forward_.data()](std::size_t& state, std::size_t row) {
                                       const std::uint16_t move = moves[row + state];
                                       state = move % kFirstCut;
                                       return move;
                                     });
}

}  // namespace piecework
