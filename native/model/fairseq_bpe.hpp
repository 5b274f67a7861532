// fairseq's BPE. Its merges work on symbols of their own, whose last in a word ends in `</w>`. Only then is a
// symbol looked up in the vocabulary, with `@@` after all but the last.
#pragma once

#include "model/bpe.hpp"
#include "model/unknown.hpp"
#include "text/char_table.hpp"

namespace piecework {

using MergeList = std::vector<std::pair<std::string, std::string>>;

class FairseqBpe final : public Model {
 public:
  // Without `merges` the model refuses to encode.
  static void build(const StringTable& vocab, const std::optional<MergeList>& merges, TableWriter& writer);

  FairseqBpe(Tables tables, std::shared_ptr<const StringTable> vocab, Id unknown)
      : tables_(std::move(tables)),
        has_merges_(tables_.value<bool>()),
        needs_rounds_(tables_.value<bool>()),
        merges_(tables_),
        symbols_(tables_),
        token_ids_(tables_.array<ByPlace>()),
        vocab_(std::move(vocab)),
        unknown_(unknown) {}

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  using ByPlace = std::array<Id, 2>;  // inside a word, and at its end

  std::span<Symbol> spell(std::string_view word, Symbol* symbols) const;
  void emit(std::span<const Symbol> symbols, std::string_view word, Job& job) const;

  TableReader tables_;
  bool has_merges_, needs_rounds_;
  MergeTable merges_;
  CharTable<ByPlace> symbols_;          // a character's symbol; 0 if it is in no merge
  std::span<const ByPlace> token_ids_;  // by symbol
  std::shared_ptr<const StringTable> vocab_;
  Id unknown_;
};

}  // namespace piecework
