// The fast path: copies each token's precomputed text. Plain twin: stream.hpp.
#pragma once

#include "decode/vocabulary.hpp"
#include "decode/wide_text.hpp"

namespace piecework::decode {

// Replaces `text`. False if the decoder has no shortcut, or one of the tokens is an exception to it.
bool decode_fast(const Decoder& decoder, std::span<const Id> ids, const Options& options, WideText& text);

// The tokens' bytes, unrepaired, or nothing if an id has no token. The shortcut must be `kBytes`.
std::optional<std::string> decode_bytes(const Decoder& decoder, std::span<const Id> ids);

}  // namespace piecework::decode
