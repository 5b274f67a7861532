#include "pipeline/word_cache.hpp"

namespace piecework {

std::optional<std::span<const std::uint32_t>> WordCache::find_spill(std::string_view word,
                                                                    const Slot& slot) const noexcept {
  const std::size_t start = slot.values[kSpillStart];
  const bool is_overwritten = load<std::uint64_t>(&slot.values[kSpillLap]) + (start >= ring_.size()) < lap_;
  if (is_overwritten) return std::nullopt;
  const std::span values(ring_.data() + start, slot.values[kSpillCount]);
  const auto* bytes = reinterpret_cast<const char*>(values.data() + values.size());
  if (word.size() > kInlineBytes && word != std::string_view(bytes, word.size())) return std::nullopt;
  return values;
}

void WordCache::spill(std::string_view word, Key key, std::span<const std::uint32_t> values) {
  const std::size_t size = values.size() + (word.size() > kInlineBytes ? (word.size() + 3) / 4 : 0);
  if (word.size() > kLongestWord || size > ring_size_) return;
  if (ring_.size() + size > ring_size_) {
    ring_.clear();
    ++lap_;
  }
  std::uint32_t* const start = ring_.room(size);
  Slot& slot = slot_for(key);
  slot = {{key.low, key.high | kSpilled},
          {static_cast<std::uint32_t>(ring_.size()), static_cast<std::uint32_t>(values.size())}};
  store(&slot.values[kSpillLap], lap_);
  std::ranges::copy(values, start);
  if (word.size() > kInlineBytes) std::memcpy(start + values.size(), word.data(), word.size());
  ring_.set_end(start + size);
}

// Fresh memory is dear, so it takes few steps.
void WordCache::grow() {
  constexpr std::size_t kLine = 2 * sizeof(Slot);
  const std::span<const Slot> old(slots_, slot_count_);
  const std::size_t wanted = std::min(std::max<std::size_t>(8 * slot_count_, 1 << 12), most_slots_);
  Buffer<char> memory;
  memory.resize(wanted * sizeof(Slot));
  if (reinterpret_cast<std::uintptr_t>(memory.data()) % kLine) memory.resize(memory.size() + kLine);
  std::swap(memory, memory_);
  slots_ =
      reinterpret_cast<Slot*>(memory_.data() + -reinterpret_cast<std::uintptr_t>(memory_.data()) % kLine);
  slot_count_ = wanted;
  shift_ = 64 - std::countr_zero(wanted);
  std::fill_n(slots_, slot_count_, Slot{});
  for (const Slot& slot : old) {
    if (slot.key.high) slot_for(word_of(slot)) = slot;
  }
}

}  // namespace piecework
