// One thread's memory of the numbers that words turned into. It starts small and grows to a bound. From then
// on, new words push out those that have not been asked for lately.
//
// A slot holds a word of up to 15 bytes and up to four numbers. A word lies in its home slot, where the
// caller's fast loop looks, or in the other slot of that cache line, from where a hit moves it home. Longer
// words and results spill to a ring beside the table, and are compared in full.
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

  // At its bound it takes 44 bytes a slot, with the ring.
  explicit WordCache(std::size_t most_slots) : most_slots_(most_slots), ring_size_(3 * most_slots) {}

  // Reads 16 bytes. A word that is too long for a slot gets a key that none holds inline.
  static Key key_of(std::string_view word) noexcept {
    const KeyMask& mask = kKeyMasks[std::min(word.size(), kInlineBytes + 1)];
    return {load<std::uint64_t>(word.data()) & mask.bytes.low,
            (load<std::uint64_t>(word.data() + 8) & mask.bytes.high) | mask.size};
  }

  // Call before looking up or adding words. Until the next call, slots stay where they are.
  void prepare() {
    if (2 * added_ >= slot_count_ && slot_count_ < most_slots_) grow();
  }

  static std::uint64_t hash_of(Key key) noexcept { return (key.low ^ key.high * kSpread) * kSpread; }

  // A copy that stays in registers.
  struct Homes {
    Slot* slots;
    int shift;

    std::size_t of(Key key) const noexcept { return hash_of(key) >> shift; }
  };
  Homes homes() const noexcept { return {slots_, shift_}; }

  // The key for the methods below. A long word goes by its hash and size.
  static Key full_key_of(std::string_view word) noexcept {
    return word.size() <= kInlineBytes ? key_of(word)
                                       : Key{hash_bytes(word.substr(0, kLongestWord)), word.size()};
  }

  void fetch_slots(Key key) const noexcept { prefetch(slots_ + homes().of(key)); }
  void fetch_spill(Key key) const noexcept {
    const Slot& slot = slots_[homes().of(key)];
    prefetch(ring_.data() + (slot.key.high & kSpilled ? slot.values[kSpillStart] : 0));
  }

  std::optional<std::span<const std::uint32_t>> find(std::string_view word, Key key) noexcept {
    const std::size_t place = homes().of(key);
    Slot &home = slots_[place], &other = slots_[place ^ 1];
    if (holds(other, key)) {
      std::swap(home, other);
    } else if (!holds(home, key)) {
      return std::nullopt;
    }
    return home.key.high & kSpilled ? find_spill(word, home) : std::span(home.values, home.count());
  }

  // `values` has at least `kInlineValues` to read.
  void add(std::string_view word, Key key, const std::uint32_t* values, std::size_t count) {
    ++added_;
    if (word.size() > kInlineBytes || count > kInlineValues) return spill(word, key, {values, count});
    Slot& slot = slot_for(key);
    slot.key = {key.low, key.high | std::uint64_t{count} << 61};
    std::memcpy(slot.values, values, sizeof slot.values);
  }

 private:
  // What `Slot::values` holds for a spill. A long word's bytes follow its values.
  enum { kSpillStart, kSpillCount, kSpillLap };

  struct alignas(32) KeyMask {
    Key bytes;
    std::uint64_t size;
  };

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

  static Key word_of(const Slot& slot) noexcept { return {slot.key.low, slot.key.high & (kSpilled - 1)}; }
  static bool holds(const Slot& slot, Key key) noexcept {
    return ((slot.key.low ^ key.low) | (slot.key.high ^ key.high) << 4) == 0;
  }

  // A new word leaves the one at home, which may be asked for often, and takes the other's place.
  Slot& slot_for(Key key) const noexcept {
    const std::size_t place = homes().of(key);
    return slots_[place ^ ((slots_[place].key.high != 0) & !holds(slots_[place], key))];
  }

  std::optional<std::span<const std::uint32_t>> find_spill(std::string_view word,
                                                           const Slot& slot) const noexcept;
  void spill(std::string_view word, Key key, std::span<const std::uint32_t> values);
  void grow();

  std::size_t most_slots_, ring_size_;
  Buffer<char> memory_;
  Slot* slots_ = nullptr;
  std::size_t slot_count_ = 0, added_ = 0;
  int shift_ = 0;
  Buffer<std::uint32_t> ring_;  // its size is where the next spill goes
  std::uint64_t lap_ = 0;
};

}  // namespace piecework
