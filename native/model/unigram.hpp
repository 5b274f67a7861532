// Unigram: Viterbi's search for the split with the highest sum of scores.
//
// Sums are doubles, added from the left as in tokenizers, and a tie keeps the path that was found first.
#pragma once

#include "model/piece_finder.hpp"
#include "model/unknown.hpp"
#include "pipeline/stage.hpp"

namespace piecework {

class Unigram final : public Model {
 public:
  // `scores` goes by id.
  static void build(const StringTable& vocab, std::span<const double> scores, TableWriter& writer);

  Unigram(Tables tables, std::shared_ptr<const StringTable> vocab, Id unknown, bool byte_fallback);

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  struct Path;

  void emit_path(Lattice<Path>& lattice, std::size_t index, std::string_view word, Job& job) const;
  void emit_unknown(std::string_view text, Job& job) const;

  TableReader tables_;
  CharTrie pieces_;
  const double* scores_;  // by id, from `kNoId` for an unknown character
  std::shared_ptr<const StringTable> vocab_;
  Id unknown_;
  ByteTokens byte_tokens_;
};

}  // namespace piecework
