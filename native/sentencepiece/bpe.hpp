// SentencePiece's BPE: join the neighbours that spell the piece of the highest score, the leftmost on a tie.
//
// Wherever a piece forms, the merges inside it are those that form it alone. So each piece has one merge, and
// those, in the order of their scores, make a table for the usual loop. That loop differs only where it takes
// a merge whose score another shares, such as Llama's runs of spaces. Such a merge leaves a mark on all that
// is made of it, and a word that ends up with a mark is merged again by scores.
#pragma once

#include "model/bpe.hpp"
#include "sentencepiece/pieces.hpp"
#include "text/char_table.hpp"

namespace piecework::sentencepiece {

class Bpe final : public piecework::Bpe {
 public:
  static void build(std::vector<Piece> pieces, TableWriter& writer);

  Bpe(Tables tables, Fallback fallback);

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  // Symbols have numbers of their own: 0 for any character that no piece holds, then the other characters,
  // then the merges in order.
  struct Entry {
    Id id = kNoId;                             // none for an unknown character or an unused piece
    std::uint32_t rank = MergeTable::kNoRank;  // equal for equal scores
    Id left = 0, right = 0;                    // the symbols that it is made of
    std::uint32_t left_size = 0;
    std::uint32_t is_marked = false;
  };

  void emit_word(std::span<Symbol> symbols, std::string_view word, Job& job) const;
  void emit_parts(Id symbol, std::string_view text, Job& job) const;

  CharTable<Id> symbol_of_char_;
  std::span<const Entry> entries_;
  std::span<const Id> plain_ids_;  // by symbol: its id, if it has one and no mark
  Fallback fallback_;
};

}  // namespace piecework::sentencepiece
