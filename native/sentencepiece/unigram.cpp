#include "sentencepiece/unigram.hpp"

#include <cmath>

#include "base/borrowed.hpp"
#include "pipeline/caching.hpp"
#include "simd/levels.hpp"

namespace piecework::sentencepiece {
namespace {

constexpr float kLargestSum = 100'000;
constexpr double kMarginPerChar = 1.0 / 128;
constexpr std::size_t kLongestDraft = WordCache::kLongestWord;
constexpr std::uint32_t kUnreached = ~0u;

}  // namespace

void FloatUnigram::build(const std::vector<Piece>& pieces, float unknown_score, TableWriter& writer) {
  std::vector<CharTrie::Entry> entries;
  std::vector<Seams::Sides> sides;
  std::vector<Step> steps;
  float largest_score = std::abs(unknown_score);
  for (const Piece& piece : pieces) {
    const std::string_view text = piece.text;
    entries.push_back({text, piece.id});
    steps.resize(std::max<std::size_t>(steps.size(), piece.id + 1));
    steps[piece.id] = {piece.score, static_cast<std::uint32_t>(text.size())};
    largest_score = std::max(largest_score, std::abs(piece.score));
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (byte_at(&text[at]) >> 4 == 0xE) sides.push_back({text.substr(0, at), text.substr(at)});
    }
  }
  for (std::uint32_t size = 0; size <= 4; ++size) steps.push_back({unknown_score, size});
  CharTrie::build(std::move(entries), writer);
  Seams::build(sides, {}, simd::ByteSet::of(0xE0, 0xEF), writer);
  writer.array(steps);
  writer.value(largest_score);
}

FloatUnigram::FloatUnigram(Tables tables, Fallback fallback)
    : tables_(std::move(tables)),
      pieces_(tables_),
      seams_(tables_),
      steps_(tables_.array<Step>()),
      largest_score_(tables_.value<float>()),
      doubt_(static_cast<std::uint32_t>(steps_.size() - 1)),
      unknown_(doubt_ - 4),
      fallback_(fallback) {}

inline void FloatUnigram::emit(std::uint32_t draft, std::string_view text, Job& job) const {
  draft < unknown_ ? job.emit(static_cast<Id>(draft), text) : fallback_.emit(text, job);
}

void FloatUnigram::encode_word(std::string_view word, Job& job) const {
  struct Node {
    float score;
    std::uint32_t link, draft;
  };
  const auto size = static_cast<std::uint32_t>(word.size());
  Scratch<Node, 256> nodes(size + 1);
  std::fill_n(nodes.data(), size + 1, Node{job.path_score, kUnreached, 0});
  for (std::uint32_t at = 0, next = 0, reach = 0, steps = 0; at < size; at = next) {
    poll_interrupt_at(++steps);
    if (const float sum = nodes[at].score; std::abs(sum) > kLargestSum) {
      for (std::uint32_t i = at; i <= reach; ++i) nodes[i].score -= sum;
    }
    const auto offer = [&](std::uint32_t draft, std::uint32_t end) {
      const float score = steps_[draft].score + nodes[at].score;
      if (nodes[end].link == kUnreached || score > nodes[end].score) nodes[end] = {score, at, draft};
      reach = std::max(reach, end);
    };
    next = at + utf8::decode(&word[at]).size;
    pieces_.for_each_prefix(&word[at], word.data() + size, [&](const char* end, Id id) {
      offer(id, static_cast<std::uint32_t>(end - word.data()));
    });
    if (!pieces_.longest_prefix(&word[at], word.data() + next).end) offer(unknown_ + next - at, next);
  }
  job.path_score = nodes[size].score;

  std::uint32_t later = size;  // The links of the best path are turned round.
  for (std::uint32_t at = size, steps = 0; at > 0; poll_interrupt_at(++steps)) {
    at = std::exchange(nodes[at].link, std::exchange(later, at));
  }
  for (std::uint32_t begin = 0, end = later, steps = 0; begin < size;
       begin = std::exchange(end, nodes[end].link)) {
    poll_interrupt_at(++steps);
    emit(nodes[end].draft, word.substr(begin, end - begin), job);
  }
}

// The best path that ends at a place.
struct Drafting::Path {
  double score, runner_up;
  std::uint32_t link, draft;

  // Which path wins cannot be predicted, so nothing branches.
  void offer(double path_score, std::uint32_t start, std::uint32_t step) noexcept {
    const std::uint32_t taken = -static_cast<std::uint32_t>(path_score > score);
    runner_up = std::max(runner_up, std::min(score, path_score));
    score = std::max(score, path_score);
    link ^= (link ^ start) & taken;
    draft ^= (draft ^ step) & taken;
  }
};

void Drafting::encode_word(std::string_view word, Job& job) const {
  std::uint32_t end;
  encode_words({&word, 1}, job, &end);
}

void Drafting::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  const std::size_t earlier = job.tokens->ids.size();
  Borrowed<Lattice<Path>> lattice;
  const CharRow& row = lattice.row;
  while (!words.empty()) {
    const std::span taken = lattice.row.take(words, model_->pieces_, kLongestDraft);
    lattice.best.resize(row.size());
    std::ranges::fill(lattice.best, Path{-HUGE_VAL, -HUGE_VAL, 0, 0});
    for (std::size_t i = 0; i < taken.size(); ++i) lattice.best[row.first_of(i)].score = 0;
    simd::at_best_level([&] { search(lattice); });
    for (std::size_t i = 0; i < taken.size(); ++i) {
      emit_path(lattice.best.data(), row.first_of(i), row.last_of(i), taken[i], job);
      *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - earlier);
    }
  }
}

void Drafting::search(Lattice<Path>& lattice) const {
  const FloatUnigram::Step* const steps = model_->steps_.data();
  const CharRow::Place* const places = lattice.row.places();
  Path* const best = lattice.best.data();
  lattice.finder.for_each_in(
      lattice.row, model_->pieces_, steps, [=, unknown = model_->unknown_](auto piece) {
        const std::uint32_t size = places[piece.end].offset - places[piece.begin].offset;
        const std::uint32_t draft = piece.id == kNoId ? unknown + size : piece.id;
        best[piece.end].offer(steps[draft].score + best[piece.begin].score, piece.begin, draft);
      });
}

// Emits the best path between two places, or one draft for the word if it is in doubt or was too long.
void Drafting::emit_path(const Path* best, std::uint32_t first, std::uint32_t last, std::string_view word,
                         Job& job) const {
  Buffer<Id>& drafts = job.tokens->ids;
  const std::size_t earlier = drafts.size();
  bool stands = first < last;
  for (std::uint32_t at = last; stands && at > first; at = best[at].link) {
    // One more character's margin covers the rounding of these doubles.
    stands = best[at].score - best[at].runner_up > (at - first + 1) * kMarginPerChar;
    drafts.push_back(static_cast<Id>(best[at].draft));
  }
  if (stands) return std::reverse(drafts.begin() + earlier, drafts.end());
  drafts.resize(earlier);
  drafts.push_back(static_cast<Id>(model_->doubt_ + word.size()));
}

void Settling::encode(std::string_view word, Job& job) const {
  const std::uint32_t bounds[] = {0, static_cast<std::uint32_t>(word.size())};
  encode_each(word.data(), bounds, job);
}

void Settling::encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  Buffer<Id>& ids = job.tokens->ids;
  const std::size_t first = ids.size();
  const Detail detail = std::exchange(job.detail, Detail::kIds);
  next_->encode_each(text, bounds, job);
  catch_up(job);
  job.detail = detail;
  Scratch<Id, 2048> drafts(ids.size() - first);
  std::copy(ids.begin() + first, ids.end(), drafts.data());
  ids.resize(first);

  const Id* draft = drafts.data();
  if (const std::string_view all(text + bounds.front(), text + bounds.back());
      stays_in_range(all.size(), job)) {
    settle(draft, all, job);
    return;
  }
  for (std::size_t i = 1; i < bounds.size(); ++i) {
    const std::string_view word(text + bounds[i - 1], text + bounds[i]);
    if (stays_in_range(word.size(), job)) {
      draft = settle(draft, word, job);
    } else {
      model_->encode_word(word, job);
      draft = skip(draft, word.size());
    }
  }
}

// Whether no path through the next `size` bytes can take the sum to where it is set back.
bool Settling::stays_in_range(std::size_t size, const Job& job) const noexcept {
  return std::abs(job.path_score) + static_cast<double>(size) * (model_->largest_score_ + kMarginPerChar) <
         kLargestSum;
}

// Returns the draft that follows those of `text`.
const Id* Settling::settle(const Id* draft, std::string_view text, Job& job) const {
  const FloatUnigram& model = *model_;
  float sum = job.path_score;
  for (const char *at = text.data(), *end = at + text.size(); at < end; ++draft) {
    if (const auto number = static_cast<std::uint32_t>(*draft); number <= model.doubt_) [[likely]] {
      const auto [score, size] = model.steps_[number];
      sum += score;
      model.emit(number, {std::exchange(at, at + size), size}, job);
    } else {
      job.path_score = sum;
      const std::uint32_t size = number - model.doubt_;
      model.encode_word({std::exchange(at, at + size), size}, job);
      sum = job.path_score;
    }
  }
  job.path_score = sum;
  return draft;
}

const Id* Settling::skip(const Id* draft, std::size_t size) const noexcept {
  if (static_cast<std::uint32_t>(*draft) > model_->doubt_) return draft + 1;
  while (size > 0) size -= model_->steps_[*draft++].size;
  return draft;
}

}  // namespace piecework::sentencepiece
