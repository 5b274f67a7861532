#include "jieba/word_table.hpp"

#include "base/utf8.hpp"

namespace piecework::jieba {

void WordTable::build(const Vocab& words, std::string_view values, TableWriter& writer) {
  StringTable::build(words, writer);
  std::vector<std::uint64_t> slots(std::bit_ceil(words.size() + words.size() / 2 + 1));
  std::u32string word;
  for (const VocabEntry& entry : words) {
    word.clear();
    utf8::for_each(entry.token, [&](char32_t character) { word += character; });
    if (const std::uint64_t key = short_key(word, {0, static_cast<std::uint32_t>(word.size())})) {
      slots[slot_of(key, slots)] = key | std::min<std::uint64_t>(entry.id, kLargeIndex) << kKeyBits;
    }
  }
  writer.array(values);
  writer.array(slots);
}

WordTable::WordTable(Tables tables)
    : reader_(std::move(tables)),
      words_(reader_),
      values_(reader_.array<char>()),
      short_words_(reader_.array<std::uint64_t>()) {}

Id WordTable::find_long(const Characters& text, Span word) const {
  if (word.size() > kLongestToken) return kNoId;
  Scratch<char, 128> bytes(4 * word.size());
  char* end = bytes.data();
  for (std::uint32_t at = word.begin; at < word.end; ++at) end = utf8::encode(text[at], end);
  return words_.find({bytes.data(), end});
}

}  // namespace piecework::jieba
