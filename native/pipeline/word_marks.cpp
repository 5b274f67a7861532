#include "pipeline/word_marks.hpp"

#include "simd/levels.hpp"

namespace piecework {
namespace {

void drop_empty_words(Tokens& tokens, std::size_t first, bool has_words) {
  auto spelling = std::ranges::lower_bound(tokens.spellings, first, {}, &Spelling::token);
  std::size_t kept = first;
  for (std::size_t i = first; i < tokens.ids.size(); ++i) {
    if (tokens.ids[i] == kEmptyWord) continue;
    for (; spelling != tokens.spellings.end() && spelling->token == i; ++spelling) spelling->token = kept;
    if (has_words) tokens.words[kept] = tokens.words[i];
    tokens.spans[kept] = tokens.spans[i];
    tokens.ids[kept++] = tokens.ids[i];
  }
  if (has_words) tokens.words.resize(kept);
  tokens.spans.resize(kept);
  tokens.ids.resize(kept);
}

}  // namespace

std::int32_t take_off_marks(Tokens& tokens, std::size_t first, Detail detail) {
  const auto ids = [&] { return std::span(tokens.ids).subspan(first); };
  std::int32_t count = 0;
  if (detail >= Detail::kWords) {
    std::int32_t* word = tokens.words.room(ids().size());
    for (const Id id : ids()) *word++ = (count += (id < 0) | (id == kEmptyWord)) - 1;
    tokens.words.set_end(word);
  }
  simd::at_best_level([&] {
    unsigned has_empty = 0;
    for (const Id id : ids()) has_empty |= id == kEmptyWord;
    if (has_empty) drop_empty_words(tokens, first, detail >= Detail::kWords);
    for (Id& id : ids()) id = unmarked(id);
  });
  return count;
}

}  // namespace piecework
