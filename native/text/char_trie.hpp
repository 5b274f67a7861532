// A double-array trie that takes one step a character, so a Han character costs one look-up, not three.
//
// Characters are renumbered from 1 by how many keys hold them. The child of a node by the character numbered
// n lies at `base + n`, and is real if its `parent` is that node. Number 0, for any other character, never
// is.
#pragma once

#include <vector>

#include "base/utf8.hpp"
#include "text/char_table.hpp"

namespace piecework {

class CharTrie {
 public:
  struct Entry {
    std::string_view key;
    Id value;  // not negative, or `kNoId` for a key that only makes its node
  };

  // The last of equal keys counts. An empty key never matches.
  static void build(std::vector<Entry> entries, TableWriter& writer);

  explicit CharTrie(TableReader& reader) : numbers_(reader), nodes_(reader.array<Node>()) {}

  // One step of a walk. Walks start at node 0.
  struct Step {
    std::uint32_t node;
    bool exists;
    Id value;  // if it exists
  };
  std::uint32_t number_of(char32_t code) const noexcept { return numbers_[code]; }
  Step step(std::uint32_t node, std::uint32_t number) const noexcept {
    return arrive(node, aim(node, number));
  }

  // The two halves of `step`, for a caller that has other work to do while the child is fetched.
  std::uint32_t aim(std::uint32_t node, std::uint32_t number) const noexcept {
    // Where the filter says no, the root stands in for the child: it is at hand, and has no parent.
    const std::uint32_t child = (nodes_[node].base + number) & -(nodes_[node].filter >> number % 32 & 1);
    prefetch(&nodes_[child]);
    return child;
  }
  Step arrive(std::uint32_t node, std::uint32_t child) const noexcept {
    return {child, nodes_[child].parent == node, nodes_[child].value};
  }

  // For a key, or the beginning of one.
  std::uint32_t node_of(std::span<const char> key) const noexcept {
    std::uint32_t node = 0;
    utf8::for_each({key.data(), key.size()}, [&](char32_t code) { node = aim(node, numbers_[code]); });
    return node;
  }

  // Calls `visit(end, value)` for each key that the text from `at` to `end` starts with, shortest first.
  template <class Visit>
  void for_each_prefix(const char* at, const char* end, Visit&& visit, std::uint32_t node = 0) const {
    while (at < end) {
      const utf8::Char next = utf8::decode(at);
      const Step taken = step(node, numbers_[next.code]);
      if (!taken.exists) return;
      node = taken.node;
      at += next.size;
      if (taken.value != kNoId) visit(at, taken.value);
    }
  }

  struct Match {
    const char* end = nullptr;
    Id value = kNoId;
  };

  Match longest_prefix(const char* at, const char* end, std::uint32_t node = 0) const noexcept {
    Match match;
    for_each_prefix(at, end, [&](const char* key_end, Id value) { match = {key_end, value}; }, node);
    return match;
  }

 private:
  friend class CharTrieBuilder;

  struct Node {
    std::uint32_t base = 0, parent = ~0u;
    Id value = kNoId;
    std::uint32_t filter = 0;  // bit n % 32 for each child's n
  };

  CharTable<std::uint32_t> numbers_;
  std::span<const Node> nodes_;
};

}  // namespace piecework
