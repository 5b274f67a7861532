#include "model/word_piece.hpp"

namespace piecework {

void WordPiece::build(const StringTable& vocab, std::string_view continuing_prefix, TableWriter& writer) {
  std::vector<CharTrie::Entry> starts, continuations;
  for (std::size_t entry = 0; entry < vocab.size(); ++entry) {
    const std::string_view token = vocab.token_at(entry);
    const Id id = vocab.id_at(entry);
    starts.push_back({token, id});
    if (token.starts_with(continuing_prefix)) {
      continuations.push_back({token.substr(continuing_prefix.size()), id});
    }
  }
  CharTrie::build(std::move(starts), writer);
  CharTrie::build(std::move(continuations), writer);
}

void WordPiece::encode_word(std::string_view word, Job& job) const {
  const std::size_t first = job.tokens->ids.size();
  if (word.size() <= most_chars_ ||
      (word.size() / 4 <= most_chars_ && utf8::count_chars(word) <= most_chars_)) {
    const char* at = word.data();
    const char* const end = at + word.size();
    for (auto match = starts_.longest_prefix(at, end); match.end;
         match = continuations_.longest_prefix(at, end)) {
      job.emit(match.value, {at, match.end});
      at = match.end;
      if (at == end) return;
    }
  }
  job.keep_first(first);
  job.emit(require_unknown(unknown_, word), word);
}

}  // namespace piecework
