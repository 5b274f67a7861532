// What a file says of each word, such as its tag or its IDF.
//
// Finding a word in a `StringTable` waits for memory four times. Nearly all words of a text are short, so
// those are also kept where one slot holds both the word and the answer.
#pragma once

#include "jieba/characters.hpp"
#include "model/string_table.hpp"

namespace piecework::jieba {

class WordTable {
 public:
  // A word's id is the index of its value. Only the table's user knows how `values` lists them.
  static void build(const Vocab& words, std::string_view values, TableWriter& writer);

  explicit WordTable(Tables tables);

  const StringTable& words() const noexcept { return words_; }
  std::string_view values() const noexcept { return {values_.data(), values_.size()}; }

  // The index of a word's value, or `kNoId`.
  Id find(const Characters& text, Span word) const {
    const std::uint64_t key = short_key(text, word);
    if (!key) return find_long(text, word);
    const std::uint64_t slot = short_words_[slot_of(key, short_words_)];
    if (!slot) return kNoId;
    return slot >> kKeyBits == kLargeIndex ? find_long(text, word) : static_cast<Id>(slot >> kKeyBits);
  }

  // Fetches what `find` will read.
  void expect(const Characters& text, Span word) const noexcept {
    prefetch(&short_words_[home_of(short_key(text, word), short_words_.size())]);
  }

 private:
  static constexpr int kKeyBits = 48;
  static constexpr std::uint64_t kLargeIndex = 0xFFFF;

  // Up to three characters of 16 bits, none of them NUL. 0 for any other word.
  template <class Text>
  static std::uint64_t short_key(const Text& text, Span word) noexcept {
    const std::uint32_t size = word.size();
    if (size - 1 >= 3) return 0;
    const std::uint64_t first = text[word.begin], middle = text[word.begin + size / 2],
                        last = text[word.end - 1];
    if (((first - 1) | (middle - 1) | (last - 1) | first | middle | last) > 0xFFFF) return 0;
    return (first | middle << 16 | last << 32) & low_bits(16 * size);
  }

  static std::size_t home_of(std::uint64_t key, std::size_t slot_count) noexcept {
    return (key * kSpread >> 32) * slot_count >> 32;
  }

  // Where `key` is, or would go.
  static std::size_t slot_of(std::uint64_t key, std::span<const std::uint64_t> slots) noexcept {
    std::size_t at = home_of(key, slots.size());
    while (slots[at] && (slots[at] & low_bits(kKeyBits)) != key) at = (at + 1) & (slots.size() - 1);
    return at;
  }

  Id find_long(const Characters& text, Span word) const;

  TableReader reader_;
  StringTable words_;
  std::span<const char> values_;
  std::span<const std::uint64_t> short_words_;
};

}  // namespace piecework::jieba
