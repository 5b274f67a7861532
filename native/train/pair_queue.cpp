#include "train/pair_queue.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace piecework {
namespace {

// Places are 32-bit, and there are up to two for each cell.
constexpr std::size_t kMostCells = std::size_t{1} << 31;

// In natural text the last merge is seldom rarer than the mean one by more than this.
constexpr PairQueue::Count kFirstFloorDivisor = 64;
constexpr PairQueue::Count kNextFloorDivisor = 8;

constexpr std::size_t kLookAhead = 24;
constexpr std::size_t kPollEvery = 1 << 18;

}  // namespace

// How often the word at a place occurs, for places in rising order.
class PairQueue::Weights {
 public:
  explicit Weights(const std::vector<Run>& runs) : run_(runs.data()), end_(run_ + runs.size()) {}

  Count at(Place place) noexcept {
    if (place >= run_->end) {
      run_ = std::partition_point(run_, end_, [&](const Run& run) { return run.end <= place; });
    }
    return run_->count;
  }

 private:
  const Run *run_, *end_;
};

PairQueue::PairQueue(std::span<const Id> symbols, std::span<const std::int64_t> bounds,
                     std::span<const Count> counts, std::size_t symbol_count, std::size_t expected_merges)
    : widths_(symbol_count, 1), neighbours_(symbol_count) {
  if (symbols.size() + bounds.size() >= kMostCells) {
    throw Error(Error::kLimit, "The distinct words have over 2^31 symbols. Give training less memory.");
  }
  const auto is_symbol = [&](Id id) { return static_cast<std::size_t>(id) < symbol_count; };
  if (bounds.size() != counts.size() + 1 || bounds.front() != 0 || !std::ranges::is_sorted(bounds) ||
      static_cast<std::size_t>(bounds.back()) != symbols.size() || !std::ranges::all_of(symbols, is_symbol)) {
    throw Error(Error::kUsage, "The symbols, bounds and counts of the words do not fit together.");
  }
  Count total = 0;
  cells_.room(symbols.size() + bounds.size());
  cells_.push_back(kNoId);
  for (std::size_t word = 0; word < counts.size(); ++word) {
    const std::int64_t size = bounds[word + 1] - bounds[word];
    if (size < 2) continue;
    cells_.append(symbols.subspan(bounds[word], size));
    cells_.push_back(kNoId);
    if (runs_.empty() || runs_.back().count != counts[word]) runs_.push_back({0, counts[word]});
    runs_.back().end = static_cast<Place>(cells_.size());
    total += counts[word] * (size - 1);
  }
  const auto merges = static_cast<Count>(std::clamp<std::size_t>(expected_merges, 1, kMostCells));
  floor_ = std::max<Count>(1, total / merges / kFirstFloorDivisor);
  index();
}

std::optional<PairQueue::Pair> PairQueue::pop() {
  offered_.reset();
  while (!queue_.empty() || floor_ > 1) {
    if (queue_.empty()) {
      floor_ = std::max<Count>(1, floor_ / kNextFloorDivisor);
      index();
      continue;
    }
    Entry entry = queue_.top();
    queue_.pop();
    recount(entry);
    if (entry.count < floor_) continue;
    if (queue_.empty() || queue_.top() < entry) return offered_ = entry;
    queue_.push(entry);
  }
  return std::nullopt;
}

void PairQueue::merge() {
  if (!offered_) throw Error(Error::kUsage, "There is no pair to merge.");
  const Entry entry = *std::exchange(offered_, std::nullopt);
  const auto joined = static_cast<Id>(widths_.size());
  const std::uint32_t left_width = widths_[entry.left], width = left_width + widths_[entry.right];
  widths_.push_back(width);
  neighbours_.emplace_back();

  own_places_.clear();
  for_each_place({places_.data() + entry.first, entry.size}, [&](Place place) {
    if (cells_[place] != entry.left) return;  // the middle of "aaa", which the place before has taken
    cells_[place] = cells_[place + left_width] = cells_[place + width - 1] = joined;
    own_places_.push_back(place);
  });
  queue_pairs<kRight>(joined, own_places_, entry.first);
  queue_pairs<kLeft>(joined, own_places_, static_cast<std::uint32_t>(places_.size()));
}

// Sorts the places by their symbol, and then those of each symbol by the next one.
void PairQueue::index() {
  const auto for_each_start = [&](auto&& visit) {
    for (Place place = 0, step = 0; place < cells_.size(); ++step) {
      if (step % kPollEvery == 0) poll_interrupt();
      const Id symbol = cells_[place];
      if (symbol != kNoId) visit(symbol, place);
      place += symbol == kNoId ? 1 : widths_[symbol];
    }
  };
  std::vector<std::uint32_t> next(widths_.size() + 1);
  for_each_start([&](Id symbol, Place) { ++next[symbol + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  places_.resize(next.back());
  for_each_start([&](Id symbol, Place place) { places_[next[symbol]++] = place; });

  std::uint32_t first = 0;
  for (std::size_t symbol = 0; symbol < widths_.size(); first = next[symbol++]) {
    own_places_.assign(places_.data() + first, places_.data() + next[symbol]);
    queue_pairs<kRight>(static_cast<Id>(symbol), own_places_, first);
  }
}

// Forgets the places where the pair no longer stands.
void PairQueue::recount(Entry& entry) {
  const std::uint32_t left_width = widths_[entry.left];
  Place* const places = places_.data() + entry.first;
  Weights weights(runs_);
  std::uint32_t size = 0;
  Count count = 0;
  for_each_place({places, entry.size}, [&](Place place) {
    const bool stands = (cells_[place] == entry.left) & (cells_[place + left_width] == entry.right);
    places[size] = place;
    size += stands;
    count += stands * weights.at(place);
  });
  entry.size = size;
  entry.count = count;
}

// Queues the pairs that `symbol`, which stands at `places`, forms with its neighbours on one side. Their
// places, no more than were given, are written to `places_` from `first` on.
template <PairQueue::Side side>
void PairQueue::queue_pairs(Id symbol, std::span<const Place> places, std::uint32_t first) {
  const std::uint32_t width = widths_[symbol];
  Weights weights(runs_);
  beside_.clear();
  for_each_place(places, [&](Place place) {
    Id other = cells_[side == kRight ? place + width : place - 1];
    if (side == kLeft && other == symbol) other = kNoId;  // seen from the right already
    beside_.push_back(other);
    if (other == kNoId) return;
    Neighbour& neighbour = neighbours_[other];
    if (neighbour.size++ == 0) met_.push_back(other);
    neighbour.count += weights.at(place);
  });

  for (const Id other : met_) {
    Neighbour& neighbour = neighbours_[other];
    if (neighbour.count < floor_) continue;
    const auto pair =
        side == kRight ? Pair{symbol, other, neighbour.count} : Pair{other, symbol, neighbour.count};
    queue_.push({pair, first, neighbour.size});
    neighbour.next = std::exchange(first, first + neighbour.size);
  }
  if (first > places_.size()) places_.resize(first);

  for (std::size_t i = 0; i < places.size(); ++i) {
    const Id other = beside_[i];
    if (other == kNoId || neighbours_[other].count < floor_) continue;
    places_[neighbours_[other].next++] = side == kRight ? places[i] : places[i] - widths_[other];
  }
  for (const Id other : met_) neighbours_[other] = {};
  met_.clear();
}

template <class Visit>
void PairQueue::for_each_place(std::span<const Place> places, Visit&& visit) const {
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i % kPollEvery == 0) poll_interrupt();
    if (i + kLookAhead < places.size()) prefetch(&cells_[places[i + kLookAhead]]);
    visit(places[i]);
  }
}

}  // namespace piecework
