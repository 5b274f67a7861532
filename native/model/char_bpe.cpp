#include "model/char_bpe.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {
namespace {

// Cutting is exact if a character's symbol does not depend on its place or its neighbours, and if the
// symbols that stand in for unknown characters are in no merge.
bool can_cut(const StringTable& vocab, const std::vector<Merge>& merges, const CharBpe::Options& options) {
  if (!options.continuing_prefix.empty() || !options.end_suffix.empty() || options.whole_words) return false;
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

void CharBpe::build(const StringTable& vocab, const MergeList& merges, const Options& options,
                    TableWriter& writer) {
  const std::vector<Merge> resolved = resolve(merges, vocab, options.continuing_prefix);
  MergeTable::build(resolved, writer);
  std::vector<Seams::Sides> sides;
  for (const auto& [left, right] : merges) sides.push_back({left, right});
  Seams::build(sides, {}, simd::ByteSet::of(0xE0, 0xEF), writer);
  writer.value(can_cut(vocab, resolved, options));
}

CharBpe::CharBpe(Tables tables, std::shared_ptr<const StringTable> vocab, Options options)
    : Bpe(std::move(tables)),
      can_cut_(tables_.value<bool>()),
      vocab_(std::move(vocab)),
      options_(std::move(options)),
      unknown_(options_.unknown_token ? vocab_->find(*options_.unknown_token) : kNoId),
      byte_tokens_(*vocab_, options_.byte_fallback) {}

// As in tokenizers, a symbol's place is the sum of the sizes before it, even after a dropped character, and
// an unknown symbol waits for the next known character, even past byte tokens.
void CharBpe::encode_word(std::string_view word, Job& job) const {
  if (const Id id = options_.whole_words ? vocab_->find(word) : kNoId; id != kNoId) return job.emit(id, word);
  const std::size_t affixes = options_.continuing_prefix.size() + options_.end_suffix.size();
  Scratch<Symbol, 256> symbols(word.size() * (options_.byte_fallback ? 1 + affixes : 1));
  std::size_t count = 0;
  std::uint32_t end = 0, unknown_size = 0;
  const auto add = [&](Id id, std::uint32_t size) { symbols[count++] = {id, end += size}; };
  const auto add_unknown = [&] {
    if (unknown_size) add(unknown_, std::exchange(unknown_size, 0));
  };

  std::string affixed;
  for (std::size_t at = 0, steps = 0; at < word.size(); poll_interrupt_at(++steps)) {
    const std::uint32_t size = utf8::decode(&word[at]).size;
    std::string_view token = word.substr(at, size);
    if (affixes) {
      affixed.assign(at > 0 ? options_.continuing_prefix : "").append(token);
      token = affixed.append(at + size == word.size() ? options_.end_suffix : "");
    }
    at += size;
    if (const Id id = vocab_->find(token); id != kNoId) {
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
  emit(merge(merges_, {symbols.data(), count}), word, job);
}

}  // namespace piecework
