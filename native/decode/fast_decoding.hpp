// The fast path: copies each token's precomputed text. Plain twin: stream.hpp.
#pragma once

#include "decode/vocabulary.hpp"
#include "decode/wide_text.hpp"

namespace piecework::decode {

// Nothing if the decoder has no shortcut, or one of the tokens is an exception to it.
std::optional<WideText> decode_fast(const Decoder& decoder, std::span<const Id> ids, const Options& options);

// The bytes of the tokens, unrepaired. The decoder's shortcut must be `kBytes`.
std::string decode_bytes(const Decoder& decoder, std::span<const Id> ids);

}  // namespace piecework::decode
