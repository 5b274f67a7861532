// SentencePiece's compiled character map, applied as tokenizers applies it.
//
// The map is the size of a darts-clone trie, that trie, and the replacements, each ended by NUL. A grapheme
// of under six bytes is replaced whole if a key starts it; failing that, each character is looked up alone.
// The map comes from a user's file, so every index is checked.
#pragma once

#include <optional>

#include "normalize/graphemes.hpp"
#include "normalize/rewriter.hpp"

namespace piecework {

class Precompiled final : public Normalizer {
 public:
  Precompiled(std::string_view charsmap, std::shared_ptr<const CharMap> grapheme_kinds);

  void rewrite(Rewriter& text) const override;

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

  CharSet find_suspects() const;
  std::optional<std::string_view> replacement_of(std::string_view text) const;

  std::vector<std::uint32_t> units_;
  std::string replacements_;
  Graphemes graphemes_;
  CharSet suspects_;  // a grapheme without any of these starts with no key and holds none
};

}  // namespace piecework
