#include "model/fairseq_bpe.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/utf8.hpp"

namespace piecework {
namespace {

constexpr std::string_view kEndOfWord = "</w>";

// Every `</w>` goes, also one that the text itself spelled.
std::string token_of(std::string_view symbol, bool is_last) {
  std::string token;
  for (std::size_t mark; (mark = symbol.find(kEndOfWord)) != symbol.npos;) {
    token += symbol.substr(0, mark);
    symbol.remove_prefix(mark + kEndOfWord.size());
  }
  return token.append(symbol).append(is_last ? "" : "@@");
}

// Whether it is one character, inside a word or at its end.
bool is_character(std::string_view symbol) {
  if (symbol.ends_with(kEndOfWord)) symbol.remove_suffix(kEndOfWord.size());
  return utf8::count_chars(symbol) == 1;
}

// fairseq joins all occurrences of a pair before it looks at the pairs that this makes. That is no different
// from one merge at a time unless such a new pair can come first: a merge takes what a later one makes.
bool needs_rounds(std::span<const Merge> merges, std::size_t symbol_count) {
  std::vector<bool> is_taken(symbol_count);
  return std::ranges::any_of(merges, [&](const Merge& merge) {
    is_taken[merge.left] = is_taken[merge.right] = true;
    return static_cast<bool>(is_taken[merge.result]);
  });
}

}  // namespace

void FairseqBpe::build(const StringTable& vocab, const std::optional<MergeList>& merges,
                       TableWriter& writer) {
  std::unordered_map<std::string, Id> numbers;
  CharTable<ByPlace> symbols;
  std::vector<ByPlace> token_ids{{kNoId, kNoId}};
  const auto number_of = [&](const std::string& symbol) {
    const auto [entry, is_new] = numbers.try_emplace(symbol, static_cast<Id>(token_ids.size()));
    if (!is_new) return entry->second;
    if (entry->second >= kIdLimit) throw Error(Error::kLimit, "The merges have more than 2,097,150 symbols.");
    token_ids.push_back({vocab.find(token_of(symbol, false)), vocab.find(token_of(symbol, true))});
    if (is_character(symbol)) {
      symbols.edit(utf8::decode(symbol.data()).code)[symbol.ends_with(kEndOfWord)] = entry->second;
    }
    return entry->second;
  };
  std::vector<Merge> numbered;
  if (merges) {
    // Characters first, so that their pairs lie in the merge table's grid.
    for (const auto& [left, right] : *merges) {
      for (const std::string* side : {&left, &right}) {
        if (is_character(*side)) number_of(*side);
      }
    }
    for (const auto& [left, right] : *merges)
      numbered.push_back({number_of(left), number_of(right), number_of(left + right)});
  }
  writer.value(merges.has_value());
  writer.value(needs_rounds(numbered, token_ids.size()));
  MergeTable::build(numbered, writer);
  symbols.write(writer);
  writer.array(token_ids);
}

std::span<Symbol> FairseqBpe::spell(std::string_view word, Symbol* symbols) const {
  if (!has_merges_) {
    throw Error(
        Error::kUsage,
        "This tokenizer was loaded without merges.txt, so it can only decode. Give it a merges_file.");
  }
  std::size_t count = 0;
  for (std::uint32_t at = 0; at < word.size(); poll_interrupt_at(count)) {
    const utf8::Char next = utf8::decode(&word[at]);
    at += next.size;
    symbols[count++] = {symbols_[next.code][at == word.size()], at};
  }
  return {symbols, count};
}

void FairseqBpe::emit(std::span<const Symbol> symbols, std::string_view word, Job& job) const {
  std::size_t begin = 0;
  for (const Symbol symbol : symbols) {
    const std::string_view text = word.substr(begin, symbol.end - begin);
    const bool is_last = (begin = symbol.end) == word.size();
    const Id id = symbol.id ? token_ids_[symbol.id][is_last] : vocab_->find(token_of(text, is_last));
    job.emit(id != kNoId ? id : require_unknown(unknown_, text), text);
    if (id == kNoId && job.detail == Detail::kSpellings) job.spell(token_of(text, is_last));
  }
}

void FairseqBpe::encode_word(std::string_view word, Job& job) const {
  Scratch<Symbol, 256> symbols(word.size());
  emit(merge(merges_, spell(word, symbols.data()), MergeOrder::kInRounds), word, job);
}

void FairseqBpe::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  if (needs_rounds_) return Model::encode_words(words, job, ends);
  merge_each(
      merges_, words, job, ends, [&](std::string_view word, Symbol* room) { return spell(word, room); },
      [&](std::span<Symbol> symbols, std::string_view word) { emit(symbols, word, job); });
}

}  // namespace piecework
