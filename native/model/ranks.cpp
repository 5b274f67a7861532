#include "model/ranks.hpp"

#include <algorithm>

#include "model/token_merging.hpp"

namespace piecework {

ByteIds byte_ids_of(const StringTable& tokens) {
  ByteIds ids;
  for (std::size_t byte = 0; byte < ids.size(); ++byte) {
    ids[byte] = tokens.find(std::string(1, static_cast<char>(byte)));
  }
  return ids;
}

std::span<Symbol> spell_bytes(std::string_view token, const ByteIds& byte_ids, std::vector<Symbol>& room) {
  room.resize(token.size());
  for (std::size_t at = 0; at < token.size(); ++at) room[at] = {byte_ids[byte_at(&token[at])], 0};
  return room;
}

RankedMerges merges_of_ranks(const StringTable& ranks) {
  const auto spell = [byte_ids = byte_ids_of(ranks)](std::string_view token, std::vector<Symbol>& room) {
    return spell_bytes(token, byte_ids, room);
  };
  RankedMerges found;
  found.merges.resize(ranks.size(), {0, 0, kNoId});
  merge_each_token(ranks, {}, spell, [&](std::size_t entry, std::span<const Symbol> parts) -> std::uint32_t {
    const Id id = ranks.id_at(entry);
    if (parts.size() > 2) found.unreached.push_back({std::string(ranks.token_at(entry)), id});
    if (parts.size() != 2) return MergeTable::kNoRank;
    found.merges[entry] = {parts[0].id, parts[1].id, id};
    return id;
  });
  std::erase_if(found.merges, [](const Merge& merge) { return merge.result == kNoId; });
  if (!std::ranges::is_sorted(found.merges, {}, &Merge::result))
    std::ranges::stable_sort(found.merges, {}, &Merge::result);
  return found;
}

}  // namespace piecework
