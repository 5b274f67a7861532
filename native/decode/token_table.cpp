#include "decode/token_table.hpp"

#include <limits>

#include "base/parallel.hpp"
#include "decode/untrusted_utf8.hpp"

namespace piecework::decode {
namespace {

// Learns each token's text from the plain stages, by decoding it alone and beside a neighbour.
class Speller {
 public:
  explicit Speller(const Shortcut& shortcut)
      : shortcut_(shortcut),
        head_(shortcut.head),
        neighbour_size_(head_.run(std::array{kNeighbour}).size()) {}

  // The result lasts until the next call.
  Token spell(std::string_view string) {
    if (shortcut_.kind == Shortcut::kLastDiffers) {
      text_ = head_.run(std::array{string, kNeighbour});
      text_.resize(text_.size() - neighbour_size_);
    } else {
      text_.assign(head_.run(std::array{kNeighbour, string}), neighbour_size_);
    }
    Token token{string, text_, "", 0};
    switch (shortcut_.kind) {
      case Shortcut::kFirstDiffers:
      case Shortcut::kLastDiffers:
        token.edge = head_.run(std::array{string});
        break;
      case Shortcut::kByteFallback:
        if (fallback_byte(token.text)) token.flags = kFallbackByte;
        break;
      case Shortcut::kSentencePiece:
      case Shortcut::kTrimmedSentencePiece:
        token.edge = head_.run(std::array{string});
        // An ASCII byte is the same text wherever it stands.
        if (fallback_byte(string) && token.text == kReplacementBytes)
          token = {string, string, "", kFallbackByte};
        break;
      case Shortcut::kChinese:
        settle_spaces(token);
        break;
      case Shortcut::kBytes:
        break;
    }
    return token;
  }

 private:
  static constexpr std::string_view kNeighbour = "x";

  // Two of the passes only delete a space that follows a space or one of `no_space_after`. Where tokens hold
  // no spaces of their own, such a space can be left out from the start, like one that follows an ideograph.
  void settle_spaces(Token& token) const {
    const ChineseClasses& classes = *shortcut_.chinese;
    std::string_view& text = token.text;
    if (token.string.empty() || text.empty() || token.string.find(' ') != std::string_view::npos) {
      token.flags = kPlainOnly;
      return;
    }
    if (text.front() == ' ') {
      text.remove_prefix(1);
      token.flags |= kSpaced;
    }
    const char32_t last = utf8::decode_before(token.string.data() + token.string.size()).code;
    const bool has_space = text.back() == ' ', refuses_space = classes.no_space_after.contains(last);
    if (has_space && refuses_space) text.remove_suffix(1);
    if (has_space || refuses_space || classes.ideograph.contains(last)) token.flags |= kGlues;
  }

  const Shortcut& shortcut_;
  Chain head_;
  std::size_t neighbour_size_;
  std::string text_;
};

Slot slot_of(const Token& token) {
  Slot slot{{}, 0, token.flags};
  const bool is_text = !(token.flags & (kFallbackByte | kPlainOnly | kMissing));
  if (!is_text || valid_length(token.text) < token.text.size()) return slot;
  bool fits = true;
  utf8::for_each(token.text, [&](char32_t code) {
    fits &= code < 0x10000 && slot.size < Slot::kUnits;
    if (fits) slot.units[slot.size++] = static_cast<char16_t>(code);
  });
  if (fits) slot.flags |= kInline;
  return slot;
}

}  // namespace

void TokenTable::build(std::span<const std::optional<std::string>> strings,
                       const std::optional<Shortcut>& shortcut, TableWriter& writer) {
  std::optional<Speller> speller;
  if (shortcut) speller.emplace(*shortcut);
  std::vector<Slot> slots;
  std::vector<std::uint32_t> bounds{0};
  std::string bytes;
  for (const auto& string : strings) {
    Token token{"", "", "", kMissing};
    if (string) token = speller ? speller->spell(*string) : Token{*string, "", "", kPlainOnly};
    slots.push_back(slot_of(token));
    for (const std::string_view field : {token.string, token.text, token.edge}) {
      bytes += field;
      bounds.push_back(static_cast<std::uint32_t>(bytes.size()));
    }
    if (bytes.size() > std::numeric_limits<std::uint32_t>::max()) {
      throw Error(Error::kLimit, "The decoded tokens of the vocabulary take more than 4 GB.");
    }
    if (slots.size() % 1024 == 0) poll_interrupt();
  }
  writer.array(slots);
  writer.array(bounds);
  writer.array(bytes);
}

}  // namespace piecework::decode
