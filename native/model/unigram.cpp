#include "model/unigram.hpp"

#include <limits>

#include "base/parallel.hpp"

namespace piecework {
namespace {

constexpr double kUnknownPenalty = 10;

// The best path that ends at some byte. Once the path is chosen, `link` leads forward.
struct Best {
  double score;
  std::uint32_t link;
  Id id;
};

}  // namespace

void Unigram::build(const Vocab& vocab, const std::vector<double>& scores, TableWriter& writer) {
  std::vector<CharTrie::Entry> entries;
  for (const auto& [token, id] : vocab) entries.push_back({token, id});
  CharTrie::build(std::move(entries), writer);
  writer.array(scores);
  writer.value((scores.empty() ? 0 : std::ranges::min(scores)) - kUnknownPenalty);
}

Unigram::Unigram(Tables tables, std::shared_ptr<const StringTable> vocab, Id unknown, bool byte_fallback)
    : tables_(std::move(tables)),
      pieces_(tables_),
      scores_(tables_.array<double>()),
      unknown_score_(tables_.value<double>()),
      vocab_(std::move(vocab)),
      unknown_(unknown),
      byte_tokens_(*vocab_, byte_fallback) {}

void Unigram::encode_word(std::string_view word, Job& job) const {
  const auto size = static_cast<std::uint32_t>(word.size());
  Scratch<Best, 512> best(size + 1);
  std::fill_n(best.data(), size + 1, Best{0, 0, kNoId});
  for (std::uint32_t at = 0, steps = 0; at < size; poll_interrupt_at(++steps)) {
    const double so_far = best[at].score;
    const std::uint32_t next = at + utf8::decode(&word[at]).size;
    const auto improves = [&](std::size_t end, double score) {
      return best[end].id == kNoId || score > best[end].score;
    };
    bool is_known = false;
    pieces_.for_each_prefix(&word[at], word.data() + size, [&](const char* piece_end, Id id) {
      const std::size_t end = piece_end - word.data();
      if (const double score = scores_[id] + so_far; improves(end, score)) best[end] = {score, at, id};
      is_known |= end == next;
    });
    if (const double score = unknown_score_ + so_far; !is_known && improves(next, score)) {
      best[next] = {score, at, require_unknown(unknown_, word.substr(at, next - at))};
    }
    at = next;
  }

  std::uint32_t later = size;
  for (std::uint32_t at = size; at > 0;) at = std::exchange(best[at].link, std::exchange(later, at));
  for (std::uint32_t begin = 0, end = later; begin < size; begin = std::exchange(end, best[end].link)) {
    if (best[end].id != unknown_) {
      job.emit(best[end].id, word.substr(begin, end - begin));
      continue;
    }
    while (end < size && best[best[end].link].id == unknown_) end = best[end].link;
    emit_unknown(word.substr(begin, end - begin), job);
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
