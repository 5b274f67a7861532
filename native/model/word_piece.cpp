#include "model/word_piece.hpp"

#include "base/borrowed.hpp"
#include "model/char_row.hpp"
#include "simd/levels.hpp"

namespace piecework {

void WordPiece::build(const StringTable& vocab, std::string_view continuing_prefix, TableWriter& writer) {
  std::vector<CharTrie::Entry> entries{{continuing_prefix, kNoId}};
  for (std::size_t entry = 0; entry < vocab.size(); ++entry) {
    entries.push_back({vocab.token_at(entry), vocab.id_at(entry)});
  }
  CharTrie::build(std::move(entries), writer);
  writer.array(continuing_prefix);
}

void WordPiece::encode_word(std::string_view word, Job& job) const {
  const std::size_t first = job.tokens->ids.size();
  if (word.size() <= most_chars_ ||
      (word.size() / 4 <= most_chars_ && utf8::count_chars(word) <= most_chars_)) {
    const char* at = word.data();
    const char* const end = at + word.size();
    for (auto match = tokens_.longest_prefix(at, end); match.end;
         match = tokens_.longest_prefix(at, end, continuing_)) {
      job.emit(match.value, {at, match.end});
      at = match.end;
      if (at == end) return;
    }
  }
  job.keep_first(first);
  job.emit(require_unknown(unknown_, word), word);
}

struct WordPiece::Matches {
  struct Match {
    Id id;
    std::uint32_t end;  // 0 if nothing matches
  };

  CharRow row;
  Buffer<Match> longest;  // by the place where it starts

  std::size_t allocated_bytes() const noexcept { return row.allocated_bytes(); }
};

// In each round, every word that is not finished finds one token.
void WordPiece::match(Matches& matches, std::size_t word_count) const {
  const CharRow& row = matches.row;
  matches.longest.resize(row.size() + 1);
  std::ranges::fill(matches.longest, Matches::Match{});
  Matches::Match* const longest = matches.longest.data();
  const std::uint32_t nowhere = row.size();

  std::uint32_t starts[Walks::kMost];
  for (std::size_t i = 0; i < word_count; ++i) starts[i] = row.first_of(i);
  Walks walks(tokens_, row);
  for (std::uint32_t round = 0; word_count > 0; poll_interrupt_at(++round)) {
    const std::span open(starts, std::exchange(word_count, 0));
    for (const std::uint32_t start : open) walks.start(start, round == 0 ? 0 : continuing_);
    for (std::uint32_t length = 1; walks.count() > 0; ++length) {
      walks.advance(length, [=](std::uint32_t start, Id id) {
        longest[std::min(start | static_cast<std::uint32_t>(id >> 31), nowhere)] = {id, start + length};
      });
    }
    for (const std::uint32_t start : open) {
      const std::uint32_t end = starts[word_count] = longest[start].end;
      word_count += (end != 0) & (row.places()[end].number != 0);
    }
  }
}

void WordPiece::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  const std::size_t earlier = job.tokens->ids.size();
  Borrowed<Matches> matches;
  const CharRow& row = matches.row;
  while (!words.empty()) {
    const std::span taken = matches.row.take(words, tokens_, std::min<std::size_t>(most_chars_, 1 << 10));
    simd::at_best_level([&] { match(matches, taken.size()); });
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const std::size_t first = job.tokens->ids.size();
      std::uint32_t at = row.first_of(i);
      for (std::uint32_t end; (end = matches.longest[at].end) != 0; at = end) {
        job.emit(matches.longest[at].id, row.between(at, end, taken[i]));
      }
      if (row.places()[at].offset < taken[i].size()) {  // It is unknown, or long.
        job.keep_first(first);
        encode_word(taken[i], job);
      }
      *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - earlier);
    }
  }
}

}  // namespace piecework
