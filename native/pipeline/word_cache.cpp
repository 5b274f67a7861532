#include "pipeline/word_cache.hpp"

#include <limits>

namespace piecework {
namespace {

struct Size {
  std::size_t slots, until_added;
};

// Fresh memory is dear, and a large table leaves the processor's caches. So the last step waits until the
// table has long been full.
constexpr Size kSizes[] = {{1 << 12, 1 << 12},
                           {1 << 15, 1 << 14},
                           {1 << 18, 1 << 19},
                           {1 << 19, std::numeric_limits<std::size_t>::max()}};

}  // namespace

std::optional<std::span<const std::uint32_t>> WordCache::find(std::string_view word, Key key) noexcept {
  if (word.size() > kLongestWord) return std::nullopt;
  Slot* const home = home_of(key);
  for (Slot* slot = home; slot < home + kMostProbes && slot->key.high; ++slot) {
    if (slot->key.low != key.low || word_of(*slot).high != key.high) continue;
    std::swap(*slot, *home);
    if (!(home->key.high & kSpilled)) return std::span(home->values, home->count());
    const std::span values(spills_.data() + home->values[kSpillStart], home->values[kSpillCount]);
    const auto* bytes = reinterpret_cast<const char*>(values.data() + values.size());
    if (word.size() <= kInlineBytes || word == std::string_view(bytes, word.size())) return values;
  }
  return std::nullopt;
}

// With none free nearby, the last one gives way.
WordCache::Slot* WordCache::free_slot(Key key) const noexcept {
  Slot* slot = home_of(key);
  for (const Slot* last = slot + kMostProbes - 1; slot < last && word_of(*slot).high;) ++slot;
  return slot;
}

void WordCache::add(std::string_view word, Key key, std::span<const std::uint32_t> values) {
  if (word.size() > kLongestWord) return;
  Slot entry{key, {}};
  Slot* const slot = free_slot(entry.key);
  if (word.size() <= kInlineBytes && values.size() <= kInlineValues) {
    entry.key.high |= std::uint64_t{values.size()} << 61;
    for (std::size_t i = 0; i < values.size(); ++i) entry.values[i] = values[i];
  } else {
    entry.key.high |= kSpilled;
    entry.values[kSpillStart] = static_cast<std::uint32_t>(spills_.size());
    entry.values[kSpillCount] = static_cast<std::uint32_t>(values.size());
    spills_.append(values);
    if (word.size() > kInlineBytes) {
      const std::size_t size = (word.size() + 3) / 4;
      std::memcpy(spills_.room(size), word.data(), word.size());
      spills_.resize(spills_.size() + size);
    }
  }
  *slot = entry;
  ++added_;
}

// Their slots get a key that no word has: searches still pass them, and new words may take them.
void WordCache::forget_spills() noexcept {
  for (Slot& slot : std::span(slots_, slot_count_ + kMostProbes)) {
    if (slot.key.high & kSpilled) slot = {{0, kSpilled}, {}};
  }
  spills_.clear();
}

void WordCache::grow() {
  const std::span<const Slot> old(slots_, slots_ ? slot_count_ + kMostProbes : 0);
  const auto size = std::ranges::upper_bound(kSizes, slot_count_, {}, &Size::slots);
  const std::size_t wanted = size->slots;
  Buffer<char> memory;
  memory.resize((wanted + kMostProbes + 1) * sizeof(Slot));
  std::swap(memory, memory_);
  slots_ = reinterpret_cast<Slot*>(memory_.data() +
                                   -reinterpret_cast<std::uintptr_t>(memory_.data()) % sizeof(Slot));
  slot_count_ = wanted;
  next_growth_ = size->until_added;
  shift_ = 64 - std::countr_zero(wanted);
  std::fill_n(slots_, slot_count_ + kMostProbes, Slot{});
  for (const Slot& slot : old) {
    if (word_of(slot).high) *free_slot(word_of(slot)) = slot;
  }
}

}  // namespace piecework
