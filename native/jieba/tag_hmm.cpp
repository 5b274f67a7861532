#include "jieba/tag_hmm.hpp"

#include <array>

#include "base/parallel.hpp"
#include "jieba/dictionary.hpp"

namespace piecework::jieba {
namespace {

constexpr double kUnseen = -3.14e100;  // jieba's logarithm for an emission that it has not seen

// A column can take 2 kB. So of a long run only one in this many is kept, and the rest are found again.
constexpr std::uint32_t kStretch = 512;

void write_rows(const std::vector<TagHmm::Row>& rows, TableWriter& writer) {
  std::vector<std::uint32_t> starts{0};
  std::vector<TagState> states;
  std::vector<double> logarithms;
  for (const TagHmm::Row& row : rows) {
    for (const auto& [state, logarithm] : row) {
      states.push_back(state);
      logarithms.push_back(logarithm);
    }
    starts.push_back(static_cast<std::uint32_t>(states.size()));
  }
  writer.array(starts);
  writer.array(states);
  writer.array(logarithms);
}

struct Column {
  const TagState* states;
  const double* scores;
  std::size_t size;
};

Column column_of(const Trellis& trellis, std::size_t index) noexcept {
  const std::size_t start = trellis.starts[index];
  return {trellis.states.data() + start, trellis.scores.data() + start, trellis.starts[index + 1] - start};
}

void clear(Trellis& trellis) {
  trellis.states.clear();
  trellis.scores.clear();
  trellis.starts.clear();
  trellis.starts.push_back(0);
}

void append(Trellis& trellis, const Column& column) {
  trellis.states.append({column.states, column.size});
  trellis.scores.append({column.scores, column.size});
  trellis.starts.push_back(static_cast<std::uint32_t>(trellis.states.size()));
}

// The state of `column` for which `score_of(state, score)` is greatest.
template <class ScoreOf>
TagState best_state(const Column& column, ScoreOf&& score_of) {
  std::pair<double, TagState> best{kImpossible, 0};
  for (std::size_t i = 0; i < column.size; ++i) {
    best = std::max(best, {score_of(column.states[i], column.scores[i]), column.states[i]});
  }
  return best.second;
}

}  // namespace

class TagHmm::Viterbi {
 public:
  Viterbi(const TagHmm& hmm, const Characters& text, Span run, Trellis& trellis)
      : hmm_(hmm), text_(text), run_(run), trellis_(trellis) {
    by_state_.fill(kImpossible);
  }

  // Neighbouring stretches share a column.
  void find_path() {
    const std::uint32_t last = run_.size() - 1;
    trellis_.path.resize(run_.size());
    clear(trellis_);
    add_column(0, [&](TagState state) { return hmm_.starts_[state]; });
    Trellis kept;  // the first column of each stretch
    const auto restart = [&](std::uint32_t from) {
      poll_interrupt();
      clear(trellis_);
      append(trellis_, column_of(kept, from / kStretch));
    };
    if (last > kStretch) {
      clear(kept);
      append(kept, column_of(trellis_, 0));
    }
    std::uint32_t from = 0;
    for (; last - from > kStretch; restart(from += kStretch)) {
      fill(from, from + kStretch);
      append(kept, column_of(trellis_, kStretch));
    }
    fill(from, last);
    trellis_.path[last] = best_state(column_of(trellis_, last - from), [](TagState, double score) { return score; });
    trace(from, last);
    for (; from > 0; from -= kStretch) {
      restart(from - kStretch);
      fill(from - kStretch, from);
      trace(from - kStretch, from);
    }
  }

 private:
  std::size_t ideograph(std::uint32_t at) const noexcept { return text_[run_.begin + at] - hmm_.first_; }

  // From the column of `from`, which is the trellis's only one.
  void fill(std::uint32_t from, std::uint32_t to) {
    for (std::uint32_t at = from + 1; at <= to; ++at) {
      trellis_.states.room(kTagStates);  // now, as this may move the earlier column
      trellis_.scores.room(kTagStates);
      const Column earlier = column_of(trellis_, at - 1 - from);
      for (std::size_t i = 0; i < earlier.size; ++i) by_state_[earlier.states[i]] = earlier.scores[i];
      add_column(at, [&](TagState state) { return best_arrival(earlier, state); });
      for (std::size_t i = 0; i < earlier.size; ++i) by_state_[earlier.states[i]] = kImpossible;
    }
  }

  // Goes through the earlier column or through the state's predecessors, whichever are fewer.
  double best_arrival(const Column& earlier, TagState state) const noexcept {
    const Rows& arrivals = hmm_.arrivals_;
    const std::size_t begin = arrivals.starts[state], end = arrivals.starts[state + 1];
    double best = kImpossible;
    if (end - begin < earlier.size) {
      for (std::size_t i = begin; i < end; ++i) {
        best = std::max(best, by_state_[arrivals.states[i]] + arrivals.logarithms[i]);
      }
    } else {
      const double* const transitions = &hmm_.transitions_[state * kTagStates];
      for (std::size_t i = 0; i < earlier.size; ++i) {
        best = std::max(best, earlier.scores[i] + transitions[earlier.states[i]]);
      }
    }
    return best;
  }

  // Of the character's likely states, those that can be reached. If there is none, all that can be.
  template <class Arrival>
  void add_column(std::uint32_t at, Arrival&& arrival) {
    TagState* const states = trellis_.states.room(kTagStates);
    double* const scores = trellis_.scores.room(kTagStates);
    std::size_t count = 0;
    const auto add = [&](TagState state, double emitted) {
      states[count] = state;
      scores[count] = arrival(state) + emitted;
      count += scores[count] > kImpossible;
    };
    const std::size_t row = ideograph(at);
    const Rows &likely = hmm_.likely_, &emissions = hmm_.emissions_;
    for (std::size_t i = likely.starts[row]; i < likely.starts[row + 1]; ++i) {
      add(likely.states[i], likely.logarithms[i]);
    }
    if (count == 0) {
      std::array<double, kTagStates> emitted;
      emitted.fill(kUnseen);
      for (std::size_t i = emissions.starts[row]; i < emissions.starts[row + 1]; ++i) {
        emitted[emissions.states[i]] = emissions.logarithms[i];
      }
      for (std::size_t state = 0; state < kTagStates; ++state) add(static_cast<TagState>(state), emitted[state]);
    }
    trellis_.states.set_end(states + count);
    trellis_.scores.set_end(scores + count);
    trellis_.starts.push_back(static_cast<std::uint32_t>(trellis_.states.size()));
  }

  double emission(std::uint32_t at, TagState state) const noexcept {
    const Rows& rows = hmm_.emissions_;
    for (std::size_t row = ideograph(at), i = rows.starts[row]; i < rows.starts[row + 1]; ++i) {
      if (rows.states[i] == state) return rows.logarithms[i];
    }
    return kUnseen;
  }

  // The emission counts here: rounding after it makes ties.
  void trace(std::uint32_t from, std::uint32_t to) {
    for (std::uint32_t at = to; at > from; --at) {
      const TagState state = trellis_.path[at];
      const double* const transitions = &hmm_.transitions_[state * kTagStates];
      const double emitted = emission(at, state);
      trellis_.path[at - 1] = best_state(column_of(trellis_, at - 1 - from), [&](TagState earlier, double score) {
        return (score + transitions[earlier]) + emitted;
      });
    }
  }

  const TagHmm& hmm_;
  const Characters text_;
  const Span run_;
  Trellis& trellis_;
  std::array<double, kTagStates> by_state_;  // the scores of the earlier column
};

void TagHmm::build(const Model& model, TableWriter& writer) {
  std::vector<double> transitions(kTagStates * kTagStates, kImpossible);
  std::vector<Row> arrivals(kTagStates), likely(model.emissions.size());
  for (std::size_t earlier = 0; earlier < kTagStates; ++earlier) {
    for (const auto& [later, logarithm] : model.transitions.at(earlier)) {
      transitions[later * kTagStates + earlier] = logarithm;
      arrivals[later].emplace_back(static_cast<TagState>(earlier), logarithm);
    }
  }
  for (std::size_t row = 0; row < likely.size(); ++row) {
    const Row& emissions = model.emissions[row];
    for (const TagState state : model.likely_states.at(row)) {
      const auto found = std::ranges::find(emissions, state, &Row::value_type::first);
      likely[row].emplace_back(state, found == emissions.end() ? kUnseen : found->second);
    }
    std::ranges::sort(likely[row]);  // so that states with like predecessors are adjacent
  }
  writer.value(model.first);
  writer.array(model.starts);
  writer.array(transitions);
  write_rows(arrivals, writer);
  write_rows(likely, writer);
  write_rows(model.emissions, writer);
}

TagHmm::Rows::Rows(TableReader& reader)
    : starts(reader.array<std::uint32_t>()), states(reader.array<TagState>()), logarithms(reader.array<double>()) {}

TagHmm::TagHmm(Tables tables)
    : reader_(std::move(tables)),
      first_(reader_.value<std::uint32_t>()),
      starts_(reader_.array<double>()),
      transitions_(reader_.array<double>()),
      arrivals_(reader_),
      likely_(reader_),
      emissions_(reader_) {}

void TagHmm::find_path(const Characters& text, Span run, Trellis& trellis) const {
  Viterbi(*this, text, run, trellis).find_path();
}

}  // namespace piecework::jieba
