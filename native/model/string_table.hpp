// A vocabulary as a table: from a token's bytes to its id, and back.
#pragma once

#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "base/tables.hpp"

namespace piecework {

// An id takes 21 bits in the table of merges, and the greatest is kept for "no symbol".
inline constexpr Id kIdLimit = (1 << 21) - 1;
inline constexpr std::size_t kLongestToken = 1 << 16;

struct VocabEntry {
  std::string token;
  Id id;
};

// No two tokens are equal.
using Vocab = std::vector<VocabEntry>;

class StringTable {
 public:
  class Builder {
   public:
    // Refuses a token that is past the limits. Of tokens with one id, the last is that id's.
    void add(std::string_view token, std::int64_t id);
    // False if a token repeats, which leaves the table unsound.
    bool write(TableWriter& writer) const;
    StringTable finish() const;

   private:
    std::string_view token_at(std::size_t entry) const noexcept {
      return {bytes_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
    }

    Buffer<char> bytes_;
    std::vector<std::uint32_t> starts_{0};
    std::vector<Id> ids_, entry_of_id_;
  };

  static void build(const Vocab& vocab, TableWriter& writer);

  explicit StringTable(TableReader& reader);

  Id find(std::string_view token) const noexcept {
    const std::uint64_t hash = hash_bytes(token);
    for (std::size_t slot = home_of(hash, slots_.size());; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot] == 0) return kNoId;
      const std::size_t entry = entry_in(slots_[slot]);
      if ((slots_[slot] & ~kEntryBits) == tag_of(hash) && token_at(entry) == token) return ids_[entry];
    }
  }

  // As `find` for each, but their waits for memory overlap.
  static constexpr std::size_t kMostFound = 192;
  void find_many(std::span<const std::string_view> tokens, Id* ids) const noexcept;

  std::optional<std::string_view> token_of(std::int64_t id) const noexcept {
    if (id < 0 || static_cast<std::size_t>(id) >= id_limit() || entry_of_id_[id] == kNoId)
      return std::nullopt;
    return token_at(entry_of_id_[id]);
  }

  // In the order in which they were given.
  std::string_view token_at(std::size_t entry) const noexcept {
    return {bytes_.data() + starts_[entry], starts_[entry + 1] - starts_[entry]};
  }
  Id id_at(std::size_t entry) const noexcept { return ids_[entry]; }

  std::size_t size() const noexcept { return ids_.size(); }
  std::size_t id_limit() const noexcept { return entry_of_id_.size(); }
  bool has_shared_ids() const noexcept;

 private:
  // A slot is an entry's number plus one, under a tag of its hash that spares most comparisons.
  static constexpr std::uint32_t kEntryBits = (1 << 22) - 1;

  static std::size_t home_of(std::uint64_t hash, std::size_t slot_count) noexcept {
    return (hash >> 32) * slot_count >> 32;
  }
  static std::size_t entry_in(std::uint32_t slot) noexcept { return (slot & kEntryBits) - 1; }
  static std::uint32_t tag_of(std::uint64_t hash) noexcept {
    return static_cast<std::uint32_t>(hash) & ~kEntryBits;
  }

  std::span<const char> bytes_;
  std::span<const std::uint32_t> starts_, slots_;
  std::span<const Id> ids_, entry_of_id_;
  TableReader owner_;
};

}  // namespace piecework
