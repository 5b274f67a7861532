#include "model/unigram.hpp"

#include "base/borrowed.hpp"
#include "simd/levels.hpp"

namespace piecework {
namespace {

constexpr double kUnknownPenalty = 10;
constexpr std::uint32_t kUnreached = ~0u;

}  // namespace

// The best path that ends at a place.
struct Unigram::Path {
  double score;
  struct alignas(8) Last {
    std::uint32_t link;  // where its last piece starts; once the path is chosen, where the next ends
    Id id;
  } last;

  // Takes another path if it is the first or the best. Which it is cannot be predicted, so nothing branches.
  void offer(Path other) noexcept {
    const auto taken = -static_cast<std::uint64_t>((last.link == kUnreached) | (other.score > score));
    const auto choose = [=]<class T>(T kept, T offered) {
      const auto bits = std::bit_cast<std::uint64_t>(kept);
      return std::bit_cast<T>(bits ^ ((bits ^ std::bit_cast<std::uint64_t>(offered)) & taken));
    };
    *this = {choose(score, other.score), choose(last, other.last)};
  }
};

void Unigram::build(const StringTable& vocab, std::span<const double> scores, TableWriter& writer) {
  std::vector<CharTrie::Entry> entries;
  for (std::size_t entry = 0; entry < vocab.size(); ++entry) {
    entries.push_back({vocab.token_at(entry), vocab.id_at(entry)});
  }
  CharTrie::build(std::move(entries), writer);
  std::vector<double> all_scores{(scores.empty() ? 0 : std::ranges::min(scores)) - kUnknownPenalty};
  all_scores.insert(all_scores.end(), scores.begin(), scores.end());
  writer.array(all_scores);
}

Unigram::Unigram(Tables tables, std::shared_ptr<const StringTable> vocab, Id unknown, bool byte_fallback)
    : tables_(std::move(tables)),
      pieces_(tables_),
      scores_(tables_.array<double>().data() - kNoId),
      vocab_(std::move(vocab)),
      unknown_(unknown),
      byte_tokens_(*vocab_, byte_fallback) {}

void Unigram::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  const std::size_t earlier = job.tokens->ids.size();
  Borrowed<Lattice<Path>> lattice;
  while (!words.empty()) {
    const std::span taken = lattice.row.take(words, pieces_);
    lattice.best.resize(lattice.row.size());
    std::ranges::fill(lattice.best, Path{0, {kUnreached, 0}});
    simd::at_best_level([&] {
      lattice.finder.for_each_in(
          lattice.row, pieces_, scores_, [best = lattice.best.data(), scores = scores_](auto piece) {
            best[piece.end].offer({scores[piece.id] + best[piece.begin].score, {piece.begin, piece.id}});
          });
    });
    for (std::size_t i = 0; i < taken.size(); ++i) {
      emit_path(lattice, i, taken[i], job);
      *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - earlier);
    }
  }
}

void Unigram::encode_word(std::string_view word, Job& job) const {
  std::uint32_t end;
  encode_words({&word, 1}, job, &end);
}

void Unigram::emit_path(Lattice<Path>& lattice, std::size_t index, std::string_view word, Job& job) const {
  const CharRow& row = lattice.row;
  const std::uint32_t first = row.first_of(index), last = row.last_of(index);
  const auto to = [best = lattice.best.data()](std::uint32_t place) -> Path::Last& {
    return best[place].last;
  };
  // As in tokenizers, the unknown token is needed wherever it leads, even off the best path.
  for (std::uint32_t at = first; unknown_ == kNoId && at < last; ++at) {
    if (to(at + 1).id == kNoId) require_unknown(unknown_, row.between(at, at + 1, word));
  }
  std::uint32_t later = last;
  for (std::uint32_t at = last, steps = 0; at > first; poll_interrupt_at(++steps)) {
    at = std::exchange(to(at).link, std::exchange(later, at));
  }
  const auto is_unknown = [&](std::uint32_t end) { return to(end).id == kNoId || to(end).id == unknown_; };
  for (std::uint32_t begin = first, end = later; begin < last; begin = std::exchange(end, to(end).link)) {
    if (!is_unknown(end)) [[likely]] {
      job.emit(to(end).id, row.between(begin, end, word));
      continue;
    }
    while (end < last && is_unknown(to(end).link)) end = to(end).link;
    emit_unknown(row.between(begin, end, word), job);
  }
}

// For a whole run of unknown characters.
void Unigram::emit_unknown(std::string_view text, Job& job) const {
  if (const Id id = vocab_->find(text); id != kNoId) return job.emit(id, text);
  if (byte_tokens_.can_spell(text)) {
    for (const char byte : text) job.emit(byte_tokens_[byte], text);
    return;
  }
  job.emit(unknown_, text);
  job.spell(text);
}

}  // namespace piecework
