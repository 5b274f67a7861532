#include "model/string_table.hpp"

#include <algorithm>

namespace piecework {
namespace {

constexpr std::size_t kMostBytes = 1 << 30;

constexpr std::size_t kAhead = 16;  // tokens whose slots are sent for together

}  // namespace

void StringTable::Builder::add(std::string_view token, std::int64_t id) {
  if (id < 0 || id >= kIdLimit || ids_.size() >= kIdLimit) {
    throw Error(Error::kLimit, "The vocabulary has the id " + std::to_string(id) + " for its token number " +
                                   std::to_string(ids_.size() + 1) +
                                   ". Both must lie between 0 and 2,097,150.");
  }
  if (token.size() > kLongestToken || bytes_.size() > kMostBytes) {
    throw Error(Error::kLimit, "The token with id " + std::to_string(id) +
                                   " is too long: the limits are 64 KiB for one token and 1 GiB for all.");
  }
  while (entry_of_id_.size() <= static_cast<std::size_t>(id)) entry_of_id_.push_back(kNoId);
  entry_of_id_[id] = static_cast<Id>(ids_.size());
  ids_.push_back(static_cast<Id>(id));
  bytes_.append(token);
  starts_.push_back(static_cast<std::uint32_t>(bytes_.size()));
}

bool StringTable::Builder::write(TableWriter& writer) const {
  Buffer<std::uint32_t> slots;
  slots.resize(std::bit_ceil(2 * ids_.size() + 1));
  std::ranges::fill(slots, 0);
  bool repeats = false;
  std::uint64_t hashes[kAhead];
  for (std::size_t first = 0; first < ids_.size(); first += kAhead) {
    const std::size_t last = std::min(first + kAhead, ids_.size());
    for (std::size_t entry = first; entry < last; ++entry) {
      prefetch(&slots[home_of(hashes[entry - first] = hash_bytes(token_at(entry)), slots.size())]);
    }
    for (std::size_t entry = first; entry < last; ++entry) {
      const std::uint64_t hash = hashes[entry - first];
      const auto holds_token = [&](std::uint32_t slot) {
        return (slot & ~kEntryBits) == tag_of(hash) && token_at(entry_in(slot)) == token_at(entry);
      };
      std::size_t slot = home_of(hash, slots.size());
      while (slots[slot] && !holds_token(slots[slot])) slot = (slot + 1) & (slots.size() - 1);
      repeats |= slots[slot] != 0;
      slots[slot] = tag_of(hash) | static_cast<std::uint32_t>(entry + 1);
    }
  }
  writer.array(bytes_);
  writer.array(starts_);
  writer.array(slots);
  writer.array(ids_);
  writer.array(entry_of_id_);
  return !repeats;
}

StringTable StringTable::Builder::finish() const {
  TableWriter writer;
  write(writer);
  TableReader reader(std::move(writer).finish());
  return StringTable(reader);
}

void StringTable::build(const Vocab& vocab, TableWriter& writer) {
  Builder builder;
  for (const auto& [token, id] : vocab) builder.add(token, id);
  builder.write(writer);
}

StringTable::StringTable(TableReader& reader)
    : bytes_(reader.array<char>()),
      starts_(reader.array<std::uint32_t>()),
      slots_(reader.array<std::uint32_t>()),
      ids_(reader.array<Id>()),
      entry_of_id_(reader.array<Id>()),
      owner_(reader) {}

// Each pass sends for what the next one reads. The first entry with a token's tag is nearly always its own.
void StringTable::find_many(std::span<const std::string_view> tokens, Id* ids) const noexcept {
  std::uint64_t hashes[kMostFound];
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    prefetch(&slots_[home_of(hashes[i] = hash_bytes(tokens[i]), slots_.size())]);
  }
  std::uint32_t likely[kMostFound];
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    std::size_t slot = home_of(hashes[i], slots_.size());
    while (slots_[slot] && (slots_[slot] & ~kEntryBits) != tag_of(hashes[i])) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    if (!(likely[i] = slots_[slot])) continue;
    prefetch(&starts_[entry_in(likely[i])]);
    prefetch(&ids_[entry_in(likely[i])]);
  }
  for (const std::uint32_t slot : std::span(likely, tokens.size())) {
    if (slot) prefetch(token_at(entry_in(slot)).data());
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::size_t entry = entry_in(likely[i]);
    ids[i] = likely[i] && token_at(entry) == tokens[i] ? ids_[entry] : find(tokens[i]);
  }
}

bool StringTable::has_shared_ids() const noexcept {
  return id_limit() - std::ranges::count(entry_of_id_, kNoId) < size();
}

}  // namespace piecework
