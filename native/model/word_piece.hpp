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
        starts_(tables_),
        continuations_(tables_),
        unknown_(unknown),
        most_chars_(most_chars) {}

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  TableReader tables_;
  CharTrie starts_, continuations_;  // the latter without their prefix
  Id unknown_;
  std::size_t most_chars_;
};

}  // namespace piecework
