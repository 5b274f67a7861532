// Encodes conversations turn by turn, and remembers the turns: a client sends them all with each new message.
//
// The first stage of a chain cuts out added tokens, and the later ones see each stretch between those alone.
// So the text from one such token up to another has the same ids wherever it stands, as long as neither token
// looks at what is before it. The tokens are found here just as that stage finds them.
#pragma once

#include <optional>

#include "chat/turn_store.hpp"
#include "pipeline/encoder.hpp"
#include "text/literals.hpp"

namespace piecework {

class History {
 public:
  // Shorter texts are encoded sooner than they are looked up.
  static constexpr std::size_t kLeastLength = 512;

  // `tokens` are all that the encoder's first stage finds, and `opens_turn` says before which to cut.
  // The encoder must outlive the history.
  History(const Encoder& encoder, const std::vector<std::string>& tokens, std::vector<bool> opens_turn,
          std::size_t most_bytes)
      : encoder_(encoder),
        tokens_(tokens, Literals::kLongest),
        opens_turn_(std::move(opens_turn)),
        most_length_(most_bytes / 8),
        store_(most_bytes) {}

  // As `Encoder::encode`, if the options ask for ids alone and some text is a conversation.
  std::optional<Rows> encode(std::span<const Source> texts, const EncodeOptions& options) const;

  const Encoder& encoder() const noexcept { return encoder_; }
  std::size_t bytes() const noexcept { return store_.bytes(); }

 private:
  class Call;

  template <class Visit>
  void for_each_cut(std::string_view text, Visit&& visit) const;
  bool is_conversation(Source text, const EncodeOptions& options) const;

  const Encoder& encoder_;
  Literals tokens_;
  std::vector<bool> opens_turn_;
  std::size_t most_length_;  // of one call's texts: more would only push each other out
  mutable TurnStore store_;
};

}  // namespace piecework
