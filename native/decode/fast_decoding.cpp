#include "decode/fast_decoding.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "decode/untrusted_utf8.hpp"

namespace piecework::decode {
namespace {

class Writer {
 public:
  Writer(const Decoder& decoder, const Options& options, WideText& text)
      : vocabulary_(decoder.vocabulary), shortcut_(*decoder.shortcut), options_(options), text_(text) {}

  bool write(std::span<const Id> ids) && {
    std::size_t run_start = 0;
    for (std::size_t i = 0; vocabulary_.has_runs() && i < ids.size(); ++i) {
      if (const Slot* slot = vocabulary_.model_slot(ids[i]); slot && !(slot->flags & kMissing)) continue;
      const auto entry = find(ids[i]);
      if (!entry || !entry->stands_alone) continue;
      write_run(ids.subspan(run_start, i - run_start));
      begin_part();
      write_valid(entry->string);
      run_start = i + 1;
    }
    write_run(ids.subspan(run_start));
    if (!is_exact_) return false;
    if (options_.cleans_up) text_.replace(0, kCleanUp);
    return true;
  }

 private:
  static constexpr std::size_t kBlock = 256;

  std::optional<Vocabulary::Entry> find(Id id) const { return vocabulary_.find(id, options_); }

  void begin_part() {
    if (std::exchange(has_begun_, true) && options_.spaces_runs) text_.append(' ');
  }

  void write_run(std::span<const Id> ids) {
    while (!ids.empty() && !find(ids.front())) ids = ids.subspan(1);
    while (!ids.empty() && !find(ids.back())) ids = ids.first(ids.size() - 1);
    if (ids.empty()) return;
    begin_part();
    const std::size_t start = text_.units.size();
    previous_flags_ = 0;
    if (shortcut_.kind == Shortcut::kFirstDiffers) {
      write_valid(find(ids.front())->edge);
      write_middle(ids.subspan(1));
    } else if (shortcut_.kind == Shortcut::kLastDiffers) {
      write_middle(ids.first(ids.size() - 1));
      write_valid(find(ids.back())->edge);
    } else if (shortcut_.is_sentencepiece()) {
      write_middle(ids.subspan(write_first_pieces(ids)));
    } else {
      write_middle(ids);
    }
    write_held();
    if (shortcut_.kind == Shortcut::kChinese) {
      text_.replace(start, kContractions);
      text_.join_decimals(start, shortcut_.chinese->digit);
    }
    if (shortcut_.trim) text_.strip(start, *shortcut_.trim);
  }

  // Returns how many ids that took.
  std::size_t write_first_pieces(std::span<const Id> ids) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const auto entry = find(ids[i]);
      if (!entry || entry->string.empty()) continue;
      if (entry->flags & kFallbackByte) return i;
      write_valid(entry->edge);
      if (!entry->edge.empty() || shortcut_.kind == Shortcut::kSentencePiece) return i + 1;
    }
    return ids.size();
  }

  void write_middle(std::span<const Id> ids) {
    while (!ids.empty()) {
      const auto block = ids.first(std::min(ids.size(), kBlock));
      vocabulary_.prefetch_slots(block);  // the table is too large for the near caches
      for (std::size_t done = 0; done < block.size();) {
        if (held_.empty()) done += copy_slots(block.subspan(done));
        if (done == block.size()) break;
        if (const auto entry = find(block[done++])) write_token(*entry);
      }
      ids = ids.subspan(block.size());
      if (!ids.empty()) poll_interrupt();
    }
  }

  // Returns how many of the first ids had their text in a slot.
  std::size_t copy_slots(std::span<const Id> ids) {
    return shortcut_.kind == Shortcut::kChinese ? copy_slots<true>(ids) : copy_slots<false>(ids);
  }

  // The hot loop.
  template <bool kAddsSpaces>
  std::size_t copy_slots(std::span<const Id> ids) {
    char16_t* to = text_.units.room((ids.size() + 1) * (1 + Slot::kUnits));
    const Vocabulary::Stretch plain = vocabulary_.uncovered();
    unsigned previous = previous_flags_;
    const Id* id = ids.data();
    for (const Id* const end = id + ids.size(); id < end; ++id) {
      const std::uint32_t place = static_cast<std::uint32_t>(*id) - plain.first;
      const Slot* slot;
      if (place < plain.slots.size()) [[likely]] {
        slot = plain.slots.data() + place;
      } else if (!(slot = vocabulary_.model_slot(*id))) {
        break;
      }
      const unsigned flags = slot->flags, size = slot->size;
      if (!(flags & kInline)) break;
      if constexpr (kAddsSpaces) {
        *to = ' ';
        to += needs_space(std::exchange(previous, flags), flags);
      }
      store(to, *slot);
      to += size;
    }
    text_.units.set_end(to);
    previous_flags_ = previous;
    return id - ids.data();
  }

  static unsigned needs_space(unsigned previous_flags, unsigned flags) noexcept {
    static_assert(kSpaced == 1 && kGlues == 2);
    return flags & ~(previous_flags >> 1) & 1;
  }

  void write_token(const Token& token) {
    if (shortcut_.kind == Shortcut::kBytes) {
      held_ += token.text;
      held_.erase(0, write_lossily(held_, false));
    } else if (token.flags & kFallbackByte) {
      held_ += *fallback_byte(token.text);
    } else {
      write_held();
      if (needs_space(std::exchange(previous_flags_, token.flags), token.flags)) text_.append(' ');
      write_valid(token.text);
      is_exact_ &= !(token.flags & kPlainOnly);
    }
  }

  void write_held() {
    if (shortcut_.kind == Shortcut::kByteFallback && valid_length(held_) < held_.size()) {
      for (std::size_t i = 0; i < held_.size(); ++i) text_.append(utf8::kReplacement);
    } else if (shortcut_.is_sentencepiece()) {
      read_bytewise(held_, true, [&](char32_t code) { text_.append(code); });
    } else {
      write_lossily(held_, true);
    }
    held_.clear();
  }

  // UTF-16 cannot keep a lone surrogate apart from half of a pair, so that is left to the plain path.
  void write_valid(std::string_view text) {
    is_exact_ &= valid_length(text) == text.size();
    write_lossily(text, true);
  }

  std::size_t write_lossily(std::string_view bytes, bool is_end) {
    return read_lossily(bytes, is_end, [&](char32_t code) { text_.append(code); });
  }

  const Vocabulary& vocabulary_;
  const Shortcut& shortcut_;
  const Options& options_;
  WideText& text_;
  std::string held_;  // an unfinished character, or a run of fallback bytes
  unsigned previous_flags_ = 0;
  bool has_begun_ = false, is_exact_ = true;
};

}  // namespace

bool decode_fast(const Decoder& decoder, std::span<const Id> ids, const Options& options, WideText& text) {
  text.clear();
  return decoder.shortcut && Writer(decoder, options, text).write(ids);
}

std::optional<std::string> decode_bytes(const Decoder& decoder, std::span<const Id> ids) {
  if (!decoder.shortcut || decoder.shortcut->kind != Shortcut::kBytes) {
    throw Error(Error::kUnsupported, "Only the ids of a byte-level model decode to bytes.");
  }
  std::string bytes;
  for (const Id id : ids) {
    const auto entry = decoder.vocabulary.find(id, {});
    if (!entry) return {};
    bytes += entry->text;
  }
  return bytes;
}

}  // namespace piecework::decode
