#include "model/unigram.hpp"

#include "base/parallel.hpp"
#include "model/piece_finder.hpp"

namespace piecework {
namespace {

constexpr double kUnknownPenalty = 10;

constexpr std::uint32_t kBlock = PieceFinder::kBlock;

}  // namespace

// A place in a word, before a character or at its end, with the best path that ends there.
struct Unigram::Place {
  double score;
  std::uint32_t link;  // where the path's last piece starts; once the path is chosen, where the next ends
  Id id;
  const char* text;
  std::uint32_t number;  // in the trie, of the character that follows
  std::uint32_t last;    // the place at the end of this word

  // Takes a path if it is the first or the best. Which it is cannot be predicted, so nothing branches.
  bool offer(double path_score, std::uint32_t start, Id piece) noexcept {
    const std::uint64_t taken = -static_cast<std::uint64_t>((id == kNoId) | (path_score > score));
    const auto choose = [=](auto kept, auto other) {
      return static_cast<decltype(kept)>(kept ^ ((kept ^ other) & taken));
    };
    score = std::bit_cast<double>(
        choose(std::bit_cast<std::uint64_t>(score), std::bit_cast<std::uint64_t>(path_score)));
    link = choose(link, start);
    id = choose(id, piece);
    return taken;
  }
};

void Unigram::build(const StringTable& vocab, std::span<const double> scores, TableWriter& writer) {
  std::vector<CharTrie::Entry> entries;
  std::size_t longest_piece = 0;
  for (std::size_t entry = 0; entry < vocab.size(); ++entry) {
    const std::string_view token = vocab.token_at(entry);
    entries.push_back({token, vocab.id_at(entry)});
    longest_piece = std::max(longest_piece, utf8::count_chars(token));
  }
  CharTrie::build(std::move(entries), writer);
  writer.array(scores);
  writer.value((scores.empty() ? 0 : std::ranges::min(scores)) - kUnknownPenalty);
  writer.value(longest_piece);
}

Unigram::Unigram(Tables tables, std::shared_ptr<const StringTable> vocab, Id unknown, bool byte_fallback)
    : tables_(std::move(tables)),
      pieces_(tables_),
      scores_(tables_.array<double>()),
      unknown_score_(tables_.value<double>()),
      longest_piece_(tables_.value<std::size_t>()),
      vocab_(std::move(vocab)),
      unknown_(unknown),
      byte_tokens_(*vocab_, byte_fallback) {}

// Extends the best paths by the pieces that start at the places from `first` to before `last`.
void Unigram::extend(std::span<Place> places, std::uint32_t first, std::uint32_t last) const {
  PieceFinder finder(pieces_, longest_piece_, places, first, last, scores_.data());
  for (std::uint32_t start = first; start < last; ++start) {
    const double so_far = places[start].score;
    const bool is_known = finder.for_each_from(
        start, [&](Id id, std::uint32_t end) { places[end].offer(scores_[id] + so_far, start, id); });
    if (Place& next = places[start + 1];
        !is_known && start != places[start].last && next.offer(unknown_score_ + so_far, start, unknown_)) {
      require_unknown(unknown_, {places[start].text, next.text});
    }
  }
}

// The places of all the words lie in one row. No piece goes on past the end of a word, whose number is 0.
void Unigram::encode_many(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  std::size_t count = 0;
  for (const std::string_view word : words) count += utf8::count_chars(word) + 1;
  Scratch<Place, 512> room(count + 1);
  const std::span places(room.data(), count + 1);
  places.back() = {};  // a walk looks one place ahead
  std::uint32_t size = 0;
  for (const std::string_view word : words) {
    const auto last = static_cast<std::uint32_t>(size + utf8::count_chars(word));
    for (const char* at = word.data(); size < last; poll_interrupt_at(size)) {
      const utf8::Char next = utf8::decode(at);
      places[size++] = {0, 0, kNoId, std::exchange(at, at + next.size), pieces_.number_of(next.code), last};
    }
    places[size++] = {0, 0, kNoId, word.data() + word.size(), 0, last};
  }
  for (std::uint32_t first = 0; first < size; first += kBlock) {
    poll_interrupt_at(first);
    extend(places, first, std::min(first + kBlock, size));
  }
  const std::size_t earlier = job.tokens->ids.size();
  for (std::uint32_t first = 0; first < size; first = places[first].last + 1) {
    emit_path(places, first, job);
    *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - earlier);
  }
}

void Unigram::encode_word(std::string_view word, Job& job) const {
  std::uint32_t end;
  encode_many({&word, 1}, job, &end);
}

// Emits the best path through the word that starts at `first`.
void Unigram::emit_path(std::span<Place> places, std::uint32_t first, Job& job) const {
  const std::uint32_t last = places[first].last;
  std::uint32_t later = last;
  for (std::uint32_t at = last, steps = 0; at > first; poll_interrupt_at(++steps)) {
    at = std::exchange(places[at].link, std::exchange(later, at));
  }
  for (std::uint32_t begin = first, end = later; begin < last; begin = std::exchange(end, places[end].link)) {
    const Id id = places[end].id;
    while (id == unknown_ && end < last && places[places[end].link].id == unknown_) end = places[end].link;
    const std::string_view text(places[begin].text, places[end].text);
    id == unknown_ ? emit_unknown(text, job) : job.emit(id, text);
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
