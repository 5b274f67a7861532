#include "model/char_bpe.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "model/live_merges.hpp"

namespace piecework {
namespace {

constexpr std::string_view kSpaceMark = "▁";
constexpr char32_t kBasicPlane = 0x10000;

// Each merge also comes with a space for a mark at its middle, which only loses cuts in a text that has both.
std::vector<Seams::Sides> sides_of(std::span<const Merge> merges, const StringTable& vocab) {
  std::vector<Seams::Sides> sides;
  sides.reserve(merges.size());
  for (const Merge& merge : merges) {
    const std::string_view left = *vocab.token_of(merge.left), right = *vocab.token_of(merge.right);
    const bool marks_left = left.ends_with(kSpaceMark), marks_right = right.starts_with(kSpaceMark);
    sides.push_back({left, right});
    if (marks_left) sides.push_back({" ", right});
    if (marks_right) sides.push_back({left, " "});
    if (marks_left && marks_right) sides.push_back({" ", " "});
  }
  return sides;
}

std::vector<Id> char_ids_of(const StringTable& vocab) {
  std::vector<Id> ids(kBasicPlane);
  for (char32_t code = 0; code < kBasicPlane; ++code) {
    std::string token;
    utf8::append(token, code);
    ids[code] = vocab.find(token);
  }
  return ids;
}

// Cutting is exact if a character's symbol does not depend on its place or its neighbours, if an id has one
// spelling, and if the symbols that stand in for unknown characters are in no merge.
bool can_cut(const StringTable& vocab, std::span<const Merge> merges, const CharBpe::Options& options) {
  if (!options.continuing_prefix.empty() || !options.end_suffix.empty() || options.whole_words) return false;
  if (vocab.has_shared_ids()) return false;
  std::unordered_set<Id> stand_ins;
  if (options.byte_fallback) {
    const ByteTokens bytes(vocab, true);
    stand_ins.insert(bytes.ids.begin(), bytes.ids.end());
  } else {
    stand_ins.insert(options.unknown_token && !options.fuse_unknown ? vocab.find(*options.unknown_token)
                                                                    : kNoId);
  }
  return !stand_ins.contains(kNoId) && std::ranges::none_of(merges, [&](const Merge& merge) {
    return stand_ins.contains(merge.left) || stand_ins.contains(merge.right);
  });
}

}  // namespace

void CharBpe::build(const StringTable& vocab, std::span<const Merge> merges, const Options& options,
                    TableWriter& writer) {
  const bool cuts = can_cut(vocab, merges, options);
  const std::vector<Id> char_ids = char_ids_of(vocab);
  const auto spell = [&](std::string_view token, std::vector<Symbol>& room) {
    room.clear();
    for (std::size_t at = 0; at < token.size();) {
      const auto [code, size] = utf8::decode(&token[at]);
      const Id id = code < kBasicPlane ? char_ids[code] : vocab.find(token.substr(at, size));
      room.push_back({id == kNoId ? kNoSymbol : id, 0});
      at += size;
    }
    return std::span(room);
  };
  std::vector<Merge> live;
  if (cuts) merges = live = live_merges(merges, vocab, spell);
  MergeTable::build(merges, writer);
  const std::vector<Seams::Sides> sides = sides_of(merges, vocab);
  Seams::build(sides, {}, simd::ByteSet::of(0xE0, 0xEF), writer);
  ByteSeams::build(sides, writer);
  writer.value(cuts);
  writer.array(char_ids);
}

CharBpe::CharBpe(Tables tables, std::shared_ptr<const StringTable> vocab, Options options)
    : Bpe(std::move(tables)),
      byte_seams_(tables_),
      can_cut_(tables_.value<bool>()),
      char_ids_(tables_.array<Id>()),
      vocab_(std::move(vocab)),
      options_(std::move(options)),
      unknown_(options_.unknown_token ? vocab_->find(*options_.unknown_token) : kNoId),
      byte_tokens_(*vocab_, options_.byte_fallback) {
  std::ranges::copy(char_ids_.first(ascii_ids_.size()), ascii_ids_.begin());
}

std::optional<CharBpe> CharBpe::reading_spaces_as_marks() const {
  const Id mark = vocab_->find(kSpaceMark);
  // A model that cannot be cut may drop characters, and its later spans then depend on a mark's size.
  if (mark == kNoId || !can_cut_) return std::nullopt;
  CharBpe model = *this;
  model.ascii_ids_[' '] = mark;
  return model;
}

// As in tokenizers, a symbol's place is the sum of the sizes before it, even after a dropped character, and
// an unknown symbol waits for the next known character, even past byte tokens.
std::span<Symbol> CharBpe::spell(std::string_view word, Symbol* symbols) const {
  if (const Id id = options_.whole_words ? vocab_->find(word) : kNoId; id != kNoId) {
    symbols[0] = {id, static_cast<std::uint32_t>(word.size())};
    return {symbols, 1};
  }
  const bool has_affixes = affix_size() > 0;
  std::size_t count = 0;
  std::uint32_t end = 0, unknown_size = 0;
  const auto add = [&](Id id, std::uint32_t size) { symbols[count++] = {id, end += size}; };
  const auto add_unknown = [&] {
    if (unknown_size) add(unknown_, std::exchange(unknown_size, 0));
  };

  std::string affixed;
  for (std::size_t at = 0, steps = 0; at < word.size(); poll_interrupt_at(++steps)) {
    const auto [code, size] = utf8::decode(&word[at]);
    std::string_view token = word.substr(at, size);
    if (has_affixes) {
      affixed.assign(at > 0 ? options_.continuing_prefix : "").append(token);
      token = affixed.append(at + size == word.size() ? options_.end_suffix : "");
    }
    at += size;
    const Id id = has_affixes || code >= kBasicPlane ? vocab_->find(token)
                  : code < 0x80                      ? ascii_ids_[code]
                                                     : char_ids_[code];
    if (id != kNoId) {
      add_unknown();
      add(id, size);
    } else if (byte_tokens_.can_spell(token)) {
      for (const char byte : token) add(byte_tokens_[byte], 1);
    } else if (options_.unknown_token) {
      require_unknown(unknown_, token);
      if (!options_.fuse_unknown) add_unknown();
      unknown_size += size;
    }
  }
  add_unknown();
  return {symbols, count};
}

void CharBpe::encode_word(std::string_view word, Job& job) const {
  Scratch<Symbol, 256> symbols(word.size() * (options_.byte_fallback ? 1 + affix_size() : 1));
  emit(merge(merges_, spell(word, symbols.data())), word, job);
}

void CharBpe::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  if (affix_size()) return Bpe::encode_words(words, job, ends);
  merge_each(
      merges_, words, job, ends, [&](std::string_view word, Symbol* room) { return spell(word, room); },
      [&](std::span<Symbol> symbols, std::string_view word) { emit(symbols, word, job); });
}

}  // namespace piecework
