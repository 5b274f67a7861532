#include "model/bpe.hpp"

#include <algorithm>

namespace piecework {

std::vector<Merge> resolve(const MergeList& merges, const StringTable& vocab,
                           std::string_view continuing_prefix) {
  std::vector<Merge> resolved;
  const auto id_of = [&](const std::string& token) {
    if (const Id id = vocab.find(token); id != kNoId) return id;
    throw Error(Error::kFileFormat, "Merge " + std::to_string(resolved.size() + 1) + " needs the token \"" +
                                        token.substr(0, 40) + "\", which the vocabulary lacks.");
  };
  for (const auto& [left, right] : merges) {
    const std::string result = left + right.substr(std::min(continuing_prefix.size(), right.size()));
    resolved.push_back({id_of(left), id_of(right), id_of(result)});
  }
  return resolved;
}

}  // namespace piecework
