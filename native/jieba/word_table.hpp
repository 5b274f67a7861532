// What a file says of each word, such as its tag or its IDF.
#pragma once

#include "base/utf8.hpp"
#include "jieba/characters.hpp"
#include "model/string_table.hpp"

namespace piecework::jieba {

class WordTable {
 public:
  // A word's id is the index of its value. Only the table's user knows how `values` lists them.
  static void build(const Vocab& words, std::string_view values, TableWriter& writer) {
    StringTable::build(words, writer);
    writer.array(values);
  }

  explicit WordTable(Tables tables) : reader_(std::move(tables)), words_(reader_) {
    const auto values = reader_.array<char>();
    values_ = {values.data(), values.size()};
  }

  const StringTable& words() const noexcept { return words_; }
  std::string_view values() const noexcept { return values_; }

  // The index of a word's value, or `kNoId`.
  Id find(const Characters& text, Span word) const {
    if (word.size() > kLongestToken) return kNoId;
    Scratch<char, 128> bytes(4 * word.size());
    char* end = bytes.data();
    for (std::uint32_t at = word.begin; at < word.end; ++at) end = utf8::encode(text[at], end);
    return words_.find({bytes.data(), end});
  }

 private:
  TableReader reader_;
  StringTable words_;
  std::string_view values_;
};

}  // namespace piecework::jieba
