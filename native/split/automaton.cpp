#include "split/automaton.hpp"

#include <algorithm>

namespace piecework {
namespace {

using State = std::uint32_t;

// Bytes of text at a time, so that classes and states stay in the fastest cache.
constexpr std::size_t kChunk = 2048;
// From a character's class to its backward state, and from that to its forward state. It leaves room for what
// the kernels write and read past the end.
constexpr std::ptrdiff_t kToOutput = kChunk + 80;
constexpr std::size_t kRoom = 1 + 3 * kToOutput;

// Makes `count` moves from `state`, in the direction `kStep`, and returns the last state.
//
// Each move waits for the one before, so several lanes of the input run side by side, all but the first from
// a guess. Each is then redone from its true state until that meets the guessed run, which is mostly at once.
template <std::ptrdiff_t kStep, std::size_t... kLane>
State pass(const State* moves, State state, State* input, std::ptrdiff_t count,
           std::index_sequence<kLane...>) {
  constexpr std::ptrdiff_t kLanes = sizeof...(kLane), kShortestLane = 6;
  const auto move = [moves](State& from, State* at) { at[kToOutput] = from = moves[from + *at]; };
  State* const end = input + count * kStep;
  if (count >= kLanes * kShortestLane) {
    const std::ptrdiff_t lane = count / kLanes * kStep;
    State states[] = {((void)kLane, state)...};
    for (State* at = input; at != input + lane; at += kStep) {
      (move(states[kLane], at + static_cast<std::ptrdiff_t>(kLane) * lane), ...);
    }
    for (std::ptrdiff_t redone = 1; redone < kLanes; ++redone) {
      input += lane;
      state = input[kToOutput - kStep];
      for (State* at = input; at != input + lane && moves[state + *at] != at[kToOutput]; at += kStep) {
        move(state, at);
      }
    }
    input += lane;
    state = input[kToOutput - kStep];
  }
  for (; input != end; input += kStep) move(state, input);
  return state;
}

constexpr std::make_index_sequence<6> kLanes;

}  // namespace

void Automaton::build(const Moves& backward, const Moves& forward, std::span<const std::uint8_t> roles,
                      TableWriter& writer) {
  const auto classes = static_cast<State>(backward[0].size());
  const auto width = static_cast<State>(classes + forward.size());
  std::vector<State> moves;
  std::vector<std::uint8_t> settles(classes, true), roles_by_column(classes);
  for (std::size_t state = 0; state < backward.size(); ++state) {
    for (State i = 0; i < classes; ++i) settles[i] &= backward[state][i] == backward[0][i];
    for (const State next : backward[state]) moves.push_back(next * width);
    for (const auto& row : forward) moves.push_back(classes + row[state]);
  }
  for (const std::uint8_t role : roles) roles_by_column.push_back(role);
  writer.array(moves);
  writer.array(settles);
  writer.array(roles_by_column);
}

Automaton::Automaton(Tables tables)
    : tables_(std::move(tables)),
      classes_(tables_),
      moves_(tables_.array<State>()),
      settles_(tables_.array<std::uint8_t>()),
      roles_(tables_.array<Role>()),
      first_forward_(static_cast<State>(settles_.size())),
      first_cutting_(static_cast<State>(std::ranges::lower_bound(roles_, kOpensMatch) - roles_.begin())) {}

// The state at the first character from `at` on, given the `state` at the first from `known` on.
State Automaton::backward_state_at(std::string_view text, std::size_t at, std::size_t known,
                                   State state) const {
  const auto starts_here = [&](std::size_t place) { return !utf8::is_continuation(text[place]); };
  std::size_t last = at;
  while (last + 1 < known && !(starts_here(last) && settles_[classes_.of(&text[last])])) ++last;
  for (std::size_t place = last + 1; place-- > at;) {
    if (starts_here(place)) state = moves_[state + classes_.of(&text[place])];
  }
  return state;
}

template <class Visit>
State Automaton::run(std::string_view text, State* room, Visit&& visit) const {
  const std::size_t chunks = (text.size() + kChunk - 1) / kChunk;
  Scratch<State, 64> after_chunk(chunks);  // the backward state there
  after_chunk[chunks - 1] = 0;
  for (std::size_t i = chunks; i-- > 1; poll_interrupt_at(i * kChunk)) {
    const std::size_t end = std::min((i + 1) * kChunk, text.size());
    after_chunk[i - 1] = backward_state_at(text, i * kChunk, end, after_chunk[i]);
  }

  State *const classes = room + 1, *const backward = classes + kToOutput,
               *const forward = backward + kToOutput;
  State state = first_forward_;
  for (std::size_t i = 0; i < chunks; poll_interrupt_at(++i * kChunk)) {
    const std::string_view chunk = text.substr(i * kChunk, kChunk);
    const std::ptrdiff_t count = simd::active.classify(classes_, chunk, classes) - classes;
    pass<-1>(moves_.data(), after_chunk[i], classes + count - 1, count, kLanes);
    state = pass<1>(moves_.data(), state, backward, count, kLanes);
    visit(i * kChunk, chunk, forward);
  }
  return state;
}

void Automaton::mark(std::string_view text, Bitmap& cuts) const {
  State room[kRoom];
  run(text, room, [&](std::size_t begin, std::string_view chunk, const State* states) {
    simd::active.mark_from(first_cutting_, states, chunk, &cuts.words()[begin / 64]);
  });
}

void Automaton::find(std::string_view text, const Matcher::Found& found) const {
  constexpr std::size_t kNone = std::string_view::npos;
  std::size_t opened = kNone;
  const auto take = [&](std::size_t at, State state) {
    if (state < first_cutting_) return;
    if (opened != kNone) found(opened, at);
    if (roles_[state] == kAfterEmptyMatch) found(at, at);
    opened = roles_[state] == kOpensMatch ? at : kNone;
  };
  Buffer<State> room;  // not on the stack, since `found` runs the later stages
  const State last =
      run(text, room.room(kRoom), [&](std::size_t begin, std::string_view chunk, const State* states) {
        for (std::size_t at = 0; at < chunk.size(); ++at) {
          if (!utf8::is_continuation(chunk[at])) take(begin + at, *states++);
        }
      });
  take(text.size(), moves_[last]);
}

}  // namespace piecework
