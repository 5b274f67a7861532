// BPE over raw bytes, for a vocabulary that has all 256.
#pragma once

#include <bitset>

#include "model/bpe.hpp"

namespace piecework {

class ByteBpe final : public Bpe {
 public:
  // A character whose token merging may start from.
  struct WholeChar {
    std::uint32_t id : 29, exists : 1, exposed_left : 1, exposed_right : 1;
  };

  // The tokens are raw bytes. With `whole_words`, and with ranks, a word that is a token is taken as it is.
  static void build(const StringTable& tokens, std::span<const Merge> merges, bool whole_words,
                    TableWriter& writer);
  static void build_from_ranks(const StringTable& ranks, TableWriter& writer);
  static bool has_all_bytes(const StringTable& tokens);

  explicit ByteBpe(Tables tables);

  const ByteSeams* byte_seams() const noexcept override { return unmerged_.size() ? nullptr : &byte_seams_; }
  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  // Writes the symbols that merging starts from: at most one a byte.
  std::span<Symbol> spell(std::string_view word, Symbol* symbols) const;
  // The same for a word of whole characters, none of which a neighbour may take a part of. Else it is empty.
  std::span<Symbol> spell_whole_chars(std::string_view word, Symbol* symbols) const noexcept;

  std::span<const Id> byte_ids_;
  std::span<const WholeChar> whole_chars_;  // by code point, below U+10000
  StringTable unmerged_;                    // tokens that only a whole word gives
  ByteSeams byte_seams_;
  std::bitset<1 << 14> unmerged_outlines_;
};

}  // namespace piecework
