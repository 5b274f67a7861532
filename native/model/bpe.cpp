#include "model/bpe.hpp"

#include <algorithm>

namespace piecework {

void MergeResolver::add(std::string_view left, std::string_view right) {
  for (const std::string_view token : {left, right}) {
    text_.append(token);
    ends_.push_back(text_.size());
  }
  text_.append(left);
  text_.append(right.substr(std::min(skipped_, right.size())));
  ends_.push_back(text_.size());
  if (ends_.size() + 3 > StringTable::kMostFound) resolve_waiting();
}

Buffer<Merge> MergeResolver::finish() && {
  resolve_waiting();
  return std::move(merges_);
}

void MergeResolver::resolve_waiting() {
  const std::size_t count = ends_.size();
  std::string_view tokens[StringTable::kMostFound];
  for (std::size_t i = 0, begin = 0; i < count; begin = ends_[i++]) {
    tokens[i] = {text_.data() + begin, ends_[i] - begin};
  }
  Id ids[StringTable::kMostFound];
  vocab_.find_many({tokens, count}, ids);
  if (const std::size_t missing = std::find(ids, ids + count, kNoId) - ids; missing < count) {
    throw Error(Error::kFileFormat, "Merge " + std::to_string(merges_.size() + missing / 3 + 1) +
                                        " needs the token \"" + std::string(tokens[missing].substr(0, 40)) +
                                        "\", which the vocabulary lacks.");
  }
  for (std::size_t i = 0; i < count; i += 3) merges_.push_back({ids[i], ids[i + 1], ids[i + 2]});
  text_.clear();
  ends_.clear();
}

}  // namespace piecework
