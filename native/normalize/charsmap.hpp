// SentencePiece's compiled character map: the size of a darts-clone trie, that trie, and the replacements,
// each ended by NUL. It comes from a user's file, so every index is checked.
#pragma once

#include <optional>

#include "text/char_set.hpp"

namespace piecework {

class CharsMap {
 public:
  struct Match {
    std::size_t size;  // of the key
    std::string_view replacement;
  };

  explicit CharsMap(std::string_view charsmap);

  // Of the keys that `text` starts with.
  std::optional<Match> shortest_match(std::string_view text) const;
  std::optional<Match> longest_match(std::string_view text) const;

  // The first or the second character of every key is one of these.
  CharSet suspects() const;

 private:
  struct Node {
    std::uint32_t children;
    bool ends_key;
  };

  std::uint32_t unit(std::uint32_t index) const noexcept {
    return index < units_.size() ? units_[index] : ~0u;
  }
  Node root() const noexcept;
  std::optional<Node> child(Node node, std::uint8_t byte) const noexcept;
  template <class Visit>
  void for_each_char_from(Node node, std::string& bytes, std::size_t& budget, Visit&& visit) const;
  std::string_view replacement_at(Node node) const;

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace piecework
