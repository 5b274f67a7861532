// The words that a user has added, changed or deleted: a trie that grows word by word, laid over the
// dictionary's. Its nodes lie in one hash table, keyed by their parent and their character.
#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "jieba/characters.hpp"

namespace piecework::jieba {

// A part of speech, by the number that Python has given its name.
using Tag = std::uint32_t;
inline constexpr Tag kNoTag = ~Tag{0};

class UserWords {
 public:
  // A word, or the beginning of one.
  struct Prefix {
    std::uint64_t key = 0;  // 0 in a free slot
    double logarithm = 0;   // of the frequency
    std::uint32_t number = 0;
    Tag tag = kNoTag;
    bool has_frequency = false;
    bool is_kept_apart = false;  // the HMM may not guess it
  };

  const Prefix* root() const noexcept { return &root_; }

  // Null if there is no such prefix, or `from` is null.
  const Prefix* step(const Prefix* from, char32_t character) const noexcept {
    if (!from) return nullptr;
    const std::uint64_t key = key_of(*from, character);
    if (!filter_[filter_index(key)]) return nullptr;
    const Prefix& found = slots_[slot_index(key)];
    return found.key ? &found : nullptr;
  }

  const Prefix* find(const Characters& text, std::size_t begin, std::size_t end) const noexcept {
    const Prefix* prefix = root();
    for (std::size_t at = begin; at < end && prefix; ++at) prefix = step(prefix, text[at]);
    return prefix;
  }

  Prefix& insert(const Characters& word) {
    while (2 * (count_ + word.size()) > slots_.size()) grow();
    Prefix* prefix = &root_;
    for (std::size_t at = 0; at < word.size(); ++at) {
      const std::uint64_t key = key_of(*prefix, word[at]);
      prefix = &slots_[slot_index(key)];
      if (!prefix->key) put({.key = key, .number = ++count_});
    }
    return *prefix;
  }

 private:
  static constexpr int kFilterBitsPerSlot = 8;

  static std::uint64_t key_of(const Prefix& parent, char32_t character) noexcept {
    return std::uint64_t{parent.number} << 32 | (character + 1);
  }
  std::size_t filter_index(std::uint64_t key) const noexcept {
    return key * kSpread >> (std::countl_zero<std::uint64_t>(filter_.size()) + 1);
  }
  // Where `key` is, or would go.
  std::size_t slot_index(std::uint64_t key) const noexcept {
    std::size_t index = filter_index(key) / kFilterBitsPerSlot;
    while (slots_[index].key && slots_[index].key != key) index = (index + 1) & (slots_.size() - 1);
    return index;
  }

  void put(const Prefix& prefix) noexcept {
    slots_[slot_index(prefix.key)] = prefix;
    filter_[filter_index(prefix.key)] = true;
  }

  void grow() {
    std::vector<Prefix> slots(2 * slots_.size());
    filter_ = std::vector<bool>(slots.size() * kFilterBitsPerSlot);
    for (const Prefix& prefix : std::exchange(slots_, std::move(slots))) {
      if (prefix.key) put(prefix);
    }
  }

  Prefix root_;
  std::uint32_t count_ = 0;
  std::vector<Prefix> slots_ = std::vector<Prefix>(1024);
  // Most steps lead nowhere. They end here, in far less memory than the slots take.
  std::vector<bool> filter_ = std::vector<bool>(slots_.size() * kFilterBitsPerSlot);
};

// A copy is cheap, and does not see later changes: a call works on one while other threads add words.
// Copying and changing need one lock between them, which the bindings hold.
class SharedWords {
 public:
  // Null while there are none.
  const UserWords* get() const noexcept { return words_.get(); }

  UserWords::Prefix& insert(const Characters& word) {
    if (!words_) words_ = std::make_shared<UserWords>();
    if (words_.use_count() > 1) words_ = std::make_shared<UserWords>(*words_);
    std::atomic_thread_fence(std::memory_order_acquire);  // the last copy may have ended in another thread
    return words_->insert(word);
  }

 private:
  std::shared_ptr<UserWords> words_;
};

}  // namespace piecework::jieba
