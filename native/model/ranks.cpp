#include "model/ranks.hpp"

#include <algorithm>

#include "model/live_merges.hpp"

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
  std::vector<Merge> merges(ranks.id_limit(), {0, 0, kNoId});
  merge_each_token(ranks, {}, spell, [&](std::span<const Merge> found, std::uint32_t* their_ranks) {
    for (const Merge& merge : found) *their_ranks++ = (merges[merge.result] = merge).result;
  });
  std::erase_if(merges, [](const Merge& merge) { return merge.result == kNoId; });
  Vocab unreached = unreached_by(merges, ranks);
  return {std::move(merges), std::move(unreached)};
}

}  // namespace piecework
