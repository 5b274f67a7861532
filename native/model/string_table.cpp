#include "model/string_table.hpp"

namespace piecework {
namespace {

constexpr std::size_t kMostBytes = 1 << 30;

void check_limits(const VocabEntry& entry, std::size_t number, std::size_t bytes_so_far) {
  if (entry.id < 0 || entry.id >= kIdLimit || number >= kIdLimit) {
    throw Error(Error::kLimit, "The vocabulary has the id " + std::to_string(entry.id) +
                                   " for its token number " + std::to_string(number + 1) +
                                   ". Both must lie between 0 and 2,097,150.");
  }
  if (entry.token.size() > kLongestToken || bytes_so_far > kMostBytes) {
    throw Error(Error::kLimit, "The token with id " + std::to_string(entry.id) +
                                   " is too long: the limits are 64 KiB for one token and 1 GiB for all.");
  }
}

}  // namespace

void StringTable::build(const Vocab& vocab, TableWriter& writer) {
  std::string bytes;
  std::vector<std::uint32_t> starts{0}, slots(std::bit_ceil(2 * vocab.size() + 1));
  std::vector<Id> ids, entry_of_id;
  for (const VocabEntry& entry : vocab) {
    check_limits(entry, ids.size(), bytes.size());
    if (static_cast<std::size_t>(entry.id) >= entry_of_id.size()) entry_of_id.resize(entry.id + 1, kNoId);
    entry_of_id[entry.id] = static_cast<Id>(ids.size());
    ids.push_back(entry.id);
    bytes += entry.token;
    starts.push_back(static_cast<std::uint32_t>(bytes.size()));
    const std::uint64_t hash = hash_bytes(entry.token);
    std::size_t slot = home_of(hash, slots.size());
    while (slots[slot]) slot = (slot + 1) & (slots.size() - 1);
    slots[slot] = tag_of(hash) | static_cast<std::uint32_t>(ids.size());
  }
  writer.array(bytes);
  writer.array(starts);
  writer.array(slots);
  writer.array(ids);
  writer.array(entry_of_id);
}

StringTable StringTable::of(const Vocab& vocab) {
  TableWriter writer;
  build(vocab, writer);
  TableReader reader(std::move(writer).finish());
  return StringTable(reader);
}

StringTable::StringTable(TableReader& reader)
    : bytes_(reader.array<char>()),
      starts_(reader.array<std::uint32_t>()),
      slots_(reader.array<std::uint32_t>()),
      ids_(reader.array<Id>()),
      entry_of_id_(reader.array<Id>()),
      owner_(reader) {}

}  // namespace piecework
