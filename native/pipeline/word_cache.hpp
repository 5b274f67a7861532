// One thread's memory of the numbers that words turned into. It starts small and grows to a bound. From then
// on, new words push out those that have not been asked for lately.
//
// A slot holds a word of up to 15 bytes and up to four numbers, so a hit reads one cache line. Longer words
// and results spill to an array beside the table, and are compared in full. A hit moves its entry to the
// word's home slot, where the caller's fast loop looks.
#pragma once

#include <array>
#include <optional>

#include "base/buffer.hpp"

namespace piecework {

class WordCache {
 public:
  static constexpr std::size_t kLongestWord = 256;
  static constexpr std::size_t kInlineBytes = 15, kInlineValues = 4;

  // Bytes 0 to 14 are the word, and the low half of byte 15 is its size.
  struct Key {
    std::uint64_t low, high;
  };

  // The top of `key.high` also holds the count of the values (bits 61 to 63) or the mark of a spill (bit 60).
  struct alignas(32) Slot {
    Key key;
    std::uint32_t values[kInlineValues];

    bool holds_inline(Key word) const noexcept {
      return ((key.low ^ word.low) | (key.high ^ word.high) << 3) == 0;
    }
    // Whether it holds `count` values inline, for a word of at most `most_bytes`.
    bool is(std::size_t count, std::size_t most_bytes) const noexcept {
      return (key.high >> 56) - (count << 5) <= most_bytes;
    }
    std::size_t count() const noexcept { return key.high >> 61; }
  };

  // Reads 16 bytes. A word that is too long for a slot gets a key that none holds inline.
  static Key key_of(std::string_view word) noexcept {
    const KeyMask& mask = kKeyMasks[std::min(word.size(), kInlineBytes + 1)];
    return {load<std::uint64_t>(word.data()) & mask.bytes.low,
            (load<std::uint64_t>(word.data() + 8) & mask.bytes.high) | mask.size};
  }

  // Call before looking up or adding `count` words. Until the next call, slots stay where they
  // are.
  void prepare(std::size_t count) {
    if (added_ + count >= next_growth_) grow();
    if (spills_.size() > kMostSpilled) forget_spills();
  }

  static std::uint64_t hash_of(Key key) noexcept { return (key.low ^ key.high * kSpread) * kSpread; }

  // A copy that stays in registers.
  struct Homes {
    Slot* slots;
    int shift;

    Slot* of(Key key) const noexcept { return slots + (hash_of(key) >> shift); }
  };
  Homes homes() const noexcept { return {slots_, shift_}; }

  // The key for the methods below. A long word goes by its hash and size.
  static Key full_key_of(std::string_view word) noexcept {
    return word.size() <= kInlineBytes ? key_of(word) : Key{hash_bytes(word), word.size()};
  }

  void fetch_slots(Key key) const noexcept {
    prefetch(home_of(key));
    prefetch(home_of(key) + kMostProbes / 2);
  }
  void fetch_spill(Key key) const noexcept {
    const Slot& slot = *home_of(key);
    prefetch(spills_.data() + (slot.key.high & kSpilled ? slot.values[kSpillStart] : 0));
  }

  std::optional<std::span<const std::uint32_t>> find(std::string_view word, Key key) noexcept;
  void add(std::string_view word, Key key, std::span<const std::uint32_t> values);

 private:
  // What `Slot::values` holds for a spill. A long word's bytes follow its values.
  enum { kSpillStart, kSpillCount };

  struct alignas(32) KeyMask {
    Key bytes;
    std::uint64_t size;
  };

  static constexpr std::size_t kMostSpilled = 3 << 20;
  static constexpr std::size_t kMostProbes = 4;
  static constexpr std::uint64_t kSpilled = std::uint64_t{1} << 60;

  static constexpr auto kKeyMasks = [] {
    std::array<KeyMask, kInlineBytes + 2> masks{};
    for (std::uint64_t size = 0; size <= kInlineBytes; ++size) {
      masks[size] = {size < 8 ? Key{low_bits(8 * size), 0} : Key{~std::uint64_t{0}, low_bits(8 * size - 64)},
                     size << 56};
    }
    masks.back().size = 1;
    return masks;
  }();

  Slot* home_of(Key key) const noexcept { return homes().of(key); }
  static Key word_of(const Slot& slot) noexcept { return {slot.key.low, slot.key.high & (kSpilled - 1)}; }
  Slot* free_slot(Key key) const noexcept;
  void grow();
  void forget_spills() noexcept;

  Buffer<char> memory_;
  Slot* slots_ = nullptr;
  std::size_t slot_count_ = 0, added_ = 0, next_growth_ = 0;
  int shift_ = 0;
  Buffer<std::uint32_t> spills_;
};

}  // namespace piecework
