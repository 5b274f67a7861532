// A hash table of words and how often they occur.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.hpp"

namespace piecework {

class WordTable {
 public:
  struct Entry {
    std::uint64_t hash;
    std::int64_t count;  // 0 in a free slot
    std::uint32_t offset, size;
  };

  // `hash` is the word's `hash_bytes`, and `count` is positive.
  void add(std::string_view word, std::uint64_t hash, std::int64_t count) {
    Entry& entry = slots_[slot_of(word, hash)];
    if (entry.count) {
      entry.count += count;
      return;
    }
    entry = {hash, count, static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(word.size())};
    text_.append(word);
    if (++size_ * 3 > slots_.size() * 2) grow();
  }

  std::int64_t count_of(std::string_view word, std::uint64_t hash) const noexcept {
    return slots_[slot_of(word, hash)].count;
  }

  // Calls `visit(word, entry)` for each word, in no fixed order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Entry& entry : slots_) {
      if (entry.count) visit(word_of(entry), entry);
    }
  }

  void clear() {
    std::fill(slots_.begin(), slots_.end(), Entry{});
    text_.clear();
    size_ = 0;
  }

  std::size_t size() const noexcept { return size_; }
  std::size_t text_size() const noexcept { return text_.size(); }

 private:
  // The highest bits of a hash choose the table, and the lowest are poorly mixed.
  std::size_t home(std::uint64_t hash) const noexcept { return (hash >> 26) & (slots_.size() - 1); }

  std::string_view word_of(const Entry& entry) const noexcept {
    return {text_.data() + entry.offset, entry.size};
  }

  // The word's slot, or the free one that it would take.
  std::size_t slot_of(std::string_view word, std::uint64_t hash) const noexcept {
    for (std::size_t slot = home(hash);; slot = (slot + 1) & (slots_.size() - 1)) {
      const Entry& entry = slots_[slot];
      if (entry.count == 0 || (entry.hash == hash && word_of(entry) == word)) return slot;
    }
  }

  void grow() {
    for (const Entry& entry : std::exchange(slots_, std::vector<Entry>(slots_.size() * 2))) {
      if (entry.count == 0) continue;
      std::size_t slot = home(entry.hash);
      while (slots_[slot].count) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = entry;
    }
  }

  std::vector<Entry> slots_ = std::vector<Entry>(16);
  std::string text_;
  std::size_t size_ = 0;
};

}  // namespace piecework
