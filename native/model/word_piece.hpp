// WordPiece: the longest known prefix, again and again.
#pragma once

#include "model/unknown.hpp"
#include "pipeline/stage.hpp"
#include "text/char_trie.hpp"

namespace piecework {

class WordPiece final : public Model {
 public:
  static void build(const StringTable& vocab, std::string_view continuing_prefix, TableWriter& writer);

  WordPiece(Tables tables, Id unknown, std::size_t most_chars)
      : tables_(std::move(tables)),
        tokens_(tables_),
        continuing_(tokens_.node_of(tables_.array<char>())),
        unknown_(unknown),
        most_chars_(most_chars) {}

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  struct Matches;

  void match(Matches& matches, std::size_t word_count) const;

  TableReader tables_;
  CharTrie tokens_;
  std::uint32_t continuing_;  // the node after the prefix, from which all but a word's first token are sought
  Id unknown_;
  std::size_t most_chars_;
};

}  // namespace piecework
