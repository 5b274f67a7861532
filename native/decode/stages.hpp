// The stages that tokenizers' decoders are made of, and transformers' clean-up.
#pragma once

#include <array>
#include <optional>

#include "decode/chain.hpp"
#include "text/char_set.hpp"

namespace piecework::decode {

struct Replacement {
  std::string_view from, to;
};

// The clean-up is one pass over the text for each of these, in order.
inline constexpr auto kCleanUp = std::to_array<Replacement>({
    {" .", "."},
    {" ?", "?"},
    {" !", "!"},
    {" ,", ","},
    {" ' ", "'"},
    {" n't", "n't"},
    {" 'm", "'m"},
    {" 's", "'s"},
    {" 've", "'ve"},
    {" 're", "'re"},
});

// Up to `start` and `stop` of `chars`, to be taken off the two ends of a text.
struct Trim {
  std::shared_ptr<const CharSet> chars;
  std::size_t start, stop;
};

// The byte that a token like `<0x41>` stands for.
std::optional<char> fallback_byte(std::string_view token) noexcept;

// Which pieces lose their leading "▁" when SentencePiece decodes.
enum class LeadingSpace { kKept, kFirstDropped, kDroppedUntilText };

namespace stages {

using Rewrite = std::function<std::string(std::string_view)>;

// Gives each token as the bytes that its characters stand for in GPT-2's alphabet. `repair_utf8` must follow.
StageMaker byte_alphabet();
StageMaker byte_fallback();
std::span<const StageMaker> clean_up();
StageMaker ctc(std::string pad_token, std::string word_delimiter, bool cleans_up);
StageMaker fuse();
StageMaker metaspace(std::string replacement, bool drops_in_first);
// Puts U+FFFD in place of invalid bytes. Its parts need not be whole characters.
StageMaker repair_utf8();
StageMaker replace(std::string from, std::string to);
StageMaker rewrite(Rewrite function);
StageMaker sentencepiece(LeadingSpace leading_space, bool byte_fallback);
// Puts a space before each token but the first.
StageMaker spaces();
StageMaker strip(Trim trim);
StageMaker suffix(std::string suffix);
StageMaker word_piece(std::string prefix, bool cleans_up);

}  // namespace stages
}  // namespace piecework::decode
