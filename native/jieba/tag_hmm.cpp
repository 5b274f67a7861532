#include "jieba/tag_hmm.hpp"

#include <array>
#include <set>

#include "base/parallel.hpp"
#include "jieba/dictionary.hpp"

namespace piecework::jieba {
namespace {

constexpr double kUnseen = -3.14e100;  // jieba's logarithm for an emission that it has not seen

// A column can take 2 kB. So of a long run only one in this many is kept, and the rest are found again.
constexpr std::uint32_t kStretch = 512;

// Of the table of transitions. At a power of two, its columns would crowd into few sets of the cache.
constexpr std::size_t kRowSize = kTagStates + 8;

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
  double scores[kTagStates], best = kImpossible;
  for (std::size_t i = 0; i < column.size; ++i) {
    best = std::max(best, scores[i] = score_of(column.states[i], column.scores[i]));
  }
  unsigned state = 0;
  for (std::size_t i = 0; i < column.size; ++i)
    state = std::max(state, (scores[i] >= best) * unsigned{column.states[i]});
  return static_cast<TagState>(state);
}

// Some states that end a word.
struct Endings {
  std::uint32_t states[kTagStates];
  double scores[kTagStates];
  std::size_t size = 0;
  double ceiling = kImpossible;  // no score is greater
};

// Where the line is drawn changes only the speed.
void sort_endings(const Column& column, Endings& likely, Endings& unlikely) noexcept {
  constexpr double kMargin = 8, kUnlessEnding[] = {kImpossible, 0};
  double best = kImpossible;
  for (std::size_t i = 0; i < column.size; ++i) {
    best = std::max(best, column.scores[i] + kUnlessEnding[ends_word(column.states[i])]);
  }
  double best_unlikely = kImpossible;
  for (std::size_t i = 0; i < column.size; ++i) {
    const TagState state = column.states[i];
    const double score = column.scores[i];
    likely.states[likely.size] = unlikely.states[unlikely.size] = state;
    likely.scores[likely.size] = unlikely.scores[unlikely.size] = score;
    const bool is_likely = score >= best - kMargin, is_unlikely = ends_word(state) & !is_likely;
    likely.size += ends_word(state) & is_likely;
    unlikely.size += is_unlikely;
    best_unlikely = std::max(best_unlikely, score + kUnlessEnding[is_unlikely]);
  }
  likely.ceiling = best;
  unlikely.ceiling = best_unlikely;
}

}  // namespace

class TagHmm::Viterbi {
 public:
  Viterbi(const TagHmm& hmm, const Characters& text, Span run, Trellis& trellis)
      : hmm_(hmm), transitions_(hmm.transitions_.data()), text_(text), run_(run), trellis_(trellis) {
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
    trellis_.path[last] =
        best_state(column_of(trellis_, last - from), [](TagState, double score) { return score; });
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
      Endings likely, unlikely;
      sort_endings(earlier, likely, unlikely);
      add_column(at, [&](TagState state) {
        if (!begins_word(state)) return best_continuation(state);
        return best_beginning(unlikely, state, best_beginning(likely, state, kImpossible));
      });
      for (std::size_t i = 0; i < earlier.size; ++i) by_state_[earlier.states[i]] = kImpossible;
    }
  }

  double transition(std::size_t earlier, std::size_t later) const noexcept {
    return transitions_[earlier * kRowSize + later];
  }

  // No transition adds to a score, so the search ends once `best` reaches the ceiling. That spares most of
  // the unlikely endings, and most of those that tie as an unseen emission has rounded all else away.
  double best_beginning(const Endings& endings, TagState state, double best) const noexcept {
    for (std::size_t i = 0; i < endings.size && best < endings.ceiling; ++i) {
      best = std::max(best, endings.scores[i] + transition(endings.states[i], state));
    }
    return best;
  }

  double best_continuation(TagState state) const noexcept {
    const std::size_t begin = state % kModelTags, middle = begin + 2 * kModelTags;
    return std::max(by_state_[begin] + transition(begin, state),
                    by_state_[middle] + transition(middle, state));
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
      for (const TagState state : at == 0 ? hmm_.all_states_ : hmm_.later_states_) add(state, emitted[state]);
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
      const double emitted = emission(at, state);
      trellis_.path[at - 1] = best_state(
          column_of(trellis_, at - 1 - from),
          [&](TagState earlier, double score) { return (score + transition(earlier, state)) + emitted; });
    }
  }

  const TagHmm& hmm_;
  const double* const transitions_;
  const Characters text_;
  const Span run_;
  Trellis& trellis_;
  std::array<double, kTagStates> by_state_;  // the scores of the earlier column
};

void TagHmm::build(const Model& model, TableWriter& writer) {
  std::vector<double> transitions(kTagStates * kRowSize, kImpossible);
  std::vector<Row> likely(model.emissions.size());
  std::set<TagState> all_states, later_states;
  for (std::size_t earlier = 0; earlier < kTagStates; ++earlier) {
    all_states.insert(static_cast<TagState>(earlier));
    for (const auto& [later, logarithm] : model.transitions.at(earlier)) {
      transitions[earlier * kRowSize + later] = logarithm;
      const bool is_in_order = ends_word(static_cast<TagState>(earlier))
                                   ? begins_word(later)
                                   : !begins_word(later) && later % kModelTags == earlier % kModelTags;
      if (!is_in_order || logarithm > 0)
        throw Error(Error::kFileFormat, "The HMM has an impossible transition.");
      later_states.insert(later);
    }
  }
  for (std::size_t row = 0; row < likely.size(); ++row) {
    const Row& emissions = model.emissions[row];
    for (const TagState state : model.likely_states.at(row)) {
      const auto found = std::ranges::find(emissions, state, &Row::value_type::first);
      likely[row].emplace_back(state, found == emissions.end() ? kUnseen : found->second);
    }
    // So that a branch is foreseen.
    std::partition(likely[row].begin(), likely[row].end(),
                   [](auto state) { return begins_word(state.first); });
  }
  writer.value(model.first);
  writer.array(model.starts);
  writer.array(transitions);
  writer.array(std::vector(all_states.begin(), all_states.end()));
  writer.array(std::vector(later_states.begin(), later_states.end()));
  write_rows(likely, writer);
  write_rows(model.emissions, writer);
}

TagHmm::Rows::Rows(TableReader& reader)
    : starts(reader.array<std::uint32_t>()),
      states(reader.array<TagState>()),
      logarithms(reader.array<double>()) {}

TagHmm::TagHmm(Tables tables)
    : reader_(std::move(tables)),
      first_(reader_.value<std::uint32_t>()),
      starts_(reader_.array<double>()),
      transitions_(reader_.array<double>()),
      all_states_(reader_.array<TagState>()),
      later_states_(reader_.array<TagState>()),
      likely_(reader_),
      emissions_(reader_),
      short_paths_(std::make_unique<std::atomic<std::uint64_t>[]>(1 << kSlotBits)) {}

void TagHmm::find_path(const Characters& text, Span run, Trellis& trellis) const {
  const auto search = [&] {
    poll_interrupt();
    Viterbi(*this, text, run, trellis).find_path();
  };
  if (run.size() > 3) return search();

  // A product with an odd number loses none of 48 bits, so the slot and the other 32 identify the run. Those
  // and the path share one word, which threads can use without a lock.
  std::uint64_t key = 0;
  for (std::uint32_t at = run.begin; at < run.end; ++at) key = key << 16 | text[at];
  key = key * kSpread & low_bits(48);
  std::atomic<std::uint64_t>& slot = short_paths_[key >> (48 - kSlotBits)];
  const std::uint64_t name = (key & low_bits(48 - kSlotBits)) << 1 | 1;  // never that of an empty slot
  const std::uint64_t known = slot.load(std::memory_order_relaxed);
  if (known >> 24 == name) {
    trellis.path.resize(run.size());
    std::memcpy(trellis.path.data(), &known, run.size());
    return;
  }
  search();
  std::uint64_t path = 0;
  std::memcpy(&path, trellis.path.data(), run.size());
  slot.store(name << 24 | path, std::memory_order_relaxed);
}

}  // namespace piecework::jieba
