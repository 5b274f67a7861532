// Many words as one row of characters, and walks through a trie from many places of that row.
//
// A large trie answers slowly, and where a walk ends cannot be predicted. So the walks go side by side, a
// character at a time, with no branch on what they find, and their waits for memory overlap.
#pragma once

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "text/char_trie.hpp"

namespace piecework {

// A word has a place before each character, and one at its end.
class CharRow {
 public:
  static constexpr std::uint32_t kEnoughPlaces = 2048;

  // Starts afresh with some of `words`, and takes those off the list. One of over `most_bytes` gets no
  // characters.
  std::span<const std::string_view> take(std::span<const std::string_view>& words, const CharTrie& trie,
                                         std::size_t most_bytes = SIZE_MAX) {
    places_.clear();
    firsts_.clear();
    while (firsts_.size() < words.size() && size() < kEnoughPlaces) {
      const std::string_view word = words[firsts_.size()];
      firsts_.push_back(size());
      append(word.substr(0, word.size() <= most_bytes ? word.size() : 0), trie);
    }
    const std::size_t count = firsts_.size();
    firsts_.push_back(size());
    *places_.room(1) = {};  // a walk looks one place ahead
    return std::exchange(words, words.subspan(count)).first(count);
  }

  struct Place {
    std::uint32_t number;  // in the trie, of the character that follows; 0 at the end of a word
    std::uint32_t offset;  // in bytes, from the start of the word
  };

  std::uint32_t size() const noexcept { return static_cast<std::uint32_t>(places_.size()); }
  const Place* places() const noexcept { return places_.data(); }
  std::uint32_t first_of(std::size_t word) const noexcept { return firsts_[word]; }
  std::uint32_t last_of(std::size_t word) const noexcept { return firsts_[word + 1] - 1; }

  std::string_view between(std::uint32_t begin, std::uint32_t end, std::string_view word) const noexcept {
    return {word.data() + places_[begin].offset, word.data() + places_[end].offset};
  }

  std::size_t allocated_bytes() const noexcept { return places_.allocated_bytes(); }

 private:
  void append(std::string_view word, const CharTrie& trie) {
    Place* to = places_.room(word.size() + 1);
    std::uint32_t at = 0;
    for (std::uint32_t steps = 0; at < word.size(); poll_interrupt_at(++steps)) {
      const utf8::Char next = utf8::decode(&word[at]);
      *to++ = {trie.number_of(next.code), std::exchange(at, at + next.size)};
    }
    *to++ = {0, at};
    places_.set_end(to);
  }

  Buffer<Place> places_;
  Buffer<std::uint32_t> firsts_;
};

class Walks {
 public:
  static constexpr std::uint32_t kMost = CharRow::kEnoughPlaces;  // which no row's count of words exceeds

  Walks(const CharTrie& trie, const CharRow& row) : trie_(trie), places_(row.places()) {}

  void start(std::uint32_t place, std::uint32_t node = 0) noexcept {
    walks_[count_++] = {place, node, trie_.aim(node, places_[place].number)};
  }
  std::size_t count() const noexcept { return count_; }

  // Takes each walk to its `length`th character, and calls `visit(start, value)` with `kNoId` or the value
  // of the key that ends there. The walks that cannot go on are dropped.
  template <class Visit>
  void advance(std::uint32_t length, Visit&& visit) {
    const CharRow::Place* const ahead = places_ + length;
    Walk* kept = walks_;
    for (const auto [start, node, child] : std::span(walks_, count_)) {
      const CharTrie::Step step = trie_.arrive(node, child);
      visit(start, step.value | (Id{step.exists} - 1));
      const std::uint32_t next = trie_.aim(child, ahead[start].number & -std::uint32_t{step.exists});
      *kept = {start, child, next};
      kept += step.exists & (next != 0);
    }
    count_ = kept - walks_;
  }

 private:
  struct Walk {
    std::uint32_t start, node, child;
  };

  const CharTrie& trie_;
  const CharRow::Place* places_;
  std::size_t count_ = 0;
  Walk walks_[kMost];
};

}  // namespace piecework
