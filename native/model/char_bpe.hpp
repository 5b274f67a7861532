// BPE over characters, with all the options of tokenizers' model.
#pragma once

#include "model/bpe.hpp"
#include "model/unknown.hpp"

namespace piecework {

class CharBpe final : public Bpe {
 public:
  struct Options {
    std::optional<std::string> unknown_token;  // without one, an unknown character is dropped
    std::string continuing_prefix, end_suffix;
    bool fuse_unknown, byte_fallback, whole_words;
  };

  static void build(const StringTable& vocab, std::span<const Merge> merges, const Options& options,
                    TableWriter& writer);

  CharBpe(Tables tables, std::shared_ptr<const StringTable> vocab, Options options);

  const Seams* seams() const noexcept override { return can_cut_ ? &seams_ : nullptr; }
  const ByteSeams* byte_seams() const noexcept override { return can_cut_ ? &byte_seams_ : nullptr; }

  // The model that takes each space for "▁", so that no text need be rewritten. The seams hold for it too.
  std::optional<CharBpe> reading_spaces_as_marks() const;

  void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const override;

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  std::size_t affix_size() const noexcept {
    return options_.continuing_prefix.size() + options_.end_suffix.size();
  }
  // Writes the symbols that merging starts from: without affixes, at most one a byte.
  std::span<Symbol> spell(std::string_view word, Symbol* symbols) const;

  ByteSeams byte_seams_;
  bool can_cut_;
  std::span<const Id> char_ids_;  // by code point, below U+10000
  std::shared_ptr<const StringTable> vocab_;
  Options options_;
  Id unknown_;
  ByteTokens byte_tokens_;
  std::array<Id, 0x80> ascii_ids_;
};

}  // namespace piecework
