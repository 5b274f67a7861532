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

  static void build(const StringTable& vocab, const MergeList& merges, const Options& options,
                    TableWriter& writer);

  CharBpe(Tables tables, std::shared_ptr<const StringTable> vocab, Options options);

  const Seams* seams() const noexcept override { return can_cut_ ? &seams_ : nullptr; }

 protected:
  void encode_word(std::string_view word, Job& job) const override;

 private:
  bool can_cut_;
  std::shared_ptr<const StringTable> vocab_;
  Options options_;
  Id unknown_;
  ByteTokens byte_tokens_;
};

}  // namespace piecework
