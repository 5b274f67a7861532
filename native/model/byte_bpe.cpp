#include "model/byte_bpe.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "model/live_merges.hpp"
#include "model/ranks.hpp"

namespace piecework {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;
constexpr std::size_t kLongestTriedWhole = 64;  // in a longer word, some character is likely not to be

// Merging may start from a character's token instead of its bytes if the bytes merge to it, each time at a
// lower rank than any merge that uses it, and no neighbour takes a part of it first. Then no merge is ever
// kept waiting for it. A neighbour can be first only by a merge of lower rank than the character's own. Where
// there is one, that side is exposed, and `Seams` is asked about the real neighbour.
std::vector<ByteBpe::WholeChar> find_whole_chars(const StringTable& tokens, const ByteIds& byte_ids,
                                                 const std::vector<Merge>& merges, const MergeTable& table) {
  // The lowest ranks at which a token joins something that lies beyond a character's edge.
  std::vector<std::uint32_t> joins_leftward(tokens.id_limit(), kNoRank), joins_rightward = joins_leftward;
  for (const Merge& merge : merges) {
    const std::string_view right = *tokens.token_of(merge.right);
    if (!right.empty() && utf8::is_continuation(right[0])) continue;
    const std::uint32_t rank = table.rank_of(merge.left, merge.right);
    joins_rightward[merge.left] = std::min(joins_rightward[merge.left], rank);
    joins_leftward[merge.right] = std::min(joins_leftward[merge.right], rank);
  }

  std::vector<ByteBpe::WholeChar> chars(0x10000);
  for (std::size_t code = 0; code < 0x80; ++code)
    chars[code] = {static_cast<std::uint32_t>(byte_ids[code]), true, false, false};
  for (std::size_t entry = 0; entry < tokens.size(); ++entry) {
    const std::string_view token = tokens.token_at(entry);
    const Id id = tokens.id_at(entry);
    if (token.size() < 2 || token.size() > 3 || !utf8::is_valid(token) || utf8::count_chars(token) != 1)
      continue;
    std::vector<Id> parts;
    for (const char& byte : token) parts.push_back(byte_ids[byte_at(&byte)]);
    std::uint32_t done = 0, taken_left = kNoRank, taken_right = kNoRank;
    while (parts.size() > 1 && done != kNoRank) {
      taken_left = std::min(taken_left, joins_leftward[parts.front()]);
      taken_right = std::min(taken_right, joins_rightward[parts.back()]);
      const std::size_t at =
          parts.size() == 3 && table.rank_of(parts[1], parts[2]) < table.rank_of(parts[0], parts[1]);
      const std::uint32_t rank = table.rank_of(parts[at], parts[at + 1]);
      done = std::max(done, rank);
      if (rank != kNoRank) parts[at] = table.result_of(rank);
      parts.erase(parts.begin() + at + 1);
    }
    if (done < std::min(joins_leftward[id], joins_rightward[id]) && parts[0] == id) {
      chars[utf8::decode(token.data()).code] = {static_cast<std::uint32_t>(id), true, taken_left <= done,
                                                taken_right <= done};
    }
  }
  return chars;
}

// `unmerged` has the tokens that only a whole word may become.
void write_tables(const StringTable& tokens, const std::vector<Merge>& merges, const Vocab& unmerged,
                  TableWriter& writer) {
  std::vector<Seams::Sides> sides;
  for (const Merge& merge : merges)
    sides.push_back({*tokens.token_of(merge.left), *tokens.token_of(merge.right)});
  MergeTable::build(merges, writer);
  TableReader written(TableWriter(writer).finish());
  const MergeTable table(written);

  // Not before U+2000 to U+2FFF: curly quotes and dashes are all that English has, and gain nothing.
  simd::ByteSet leads = simd::ByteSet::of(0xE3, 0xEF);
  leads.add(0xE0, 0xE1);
  Seams::build(sides, unmerged, leads, writer);
  const ByteIds byte_ids = byte_ids_of(tokens);
  writer.array(byte_ids);
  writer.array(find_whole_chars(tokens, byte_ids, merges, table));
  StringTable::build(unmerged, writer);
  ByteSeams::build(sides, writer);
}

// A hash that takes no branch, of a word's size and outer bytes.
std::size_t outline_of(std::string_view word) noexcept {
  const std::uint64_t outer =
      byte_at(&word.front()) << 16 | byte_at(&word[word.size() / 2]) << 8 | byte_at(&word.back());
  return (word.size() << 24 | outer) * kSpread >> 50;
}

}  // namespace

ByteBpe::ByteBpe(Tables tables)
    : Bpe(std::move(tables)),
      byte_ids_(tables_.array<Id>()),
      whole_chars_(tables_.array<WholeChar>()),
      unmerged_(tables_),
      byte_seams_(tables_) {
  for (std::size_t entry = 0; entry < unmerged_.size(); ++entry) {
    if (const std::string_view token = unmerged_.token_at(entry); !token.empty())
      unmerged_outlines_.set(outline_of(token));
  }
}

bool ByteBpe::has_all_bytes(const StringTable& tokens) {
  return std::ranges::count(byte_ids_of(tokens), kNoId) == 0;
}

void ByteBpe::build(const StringTable& tokens, std::span<const Merge> merges, bool whole_words,
                    TableWriter& writer) {
  const auto spell = [byte_ids = byte_ids_of(tokens)](std::string_view token, std::vector<Symbol>& room) {
    return spell_bytes(token, byte_ids, room);
  };
  const std::vector<Merge> live = live_merges(merges, tokens, spell);
  write_tables(tokens, live, whole_words ? unreached_by(live, tokens) : Vocab{}, writer);
}

void ByteBpe::build_from_ranks(const StringTable& ranks, TableWriter& writer) {
  const RankedMerges found = merges_of_ranks(ranks);
  write_tables(ranks, found.merges, found.unreached, writer);
}

std::span<Symbol> ByteBpe::spell_whole_chars(std::string_view word, Symbol* symbols) const noexcept {
  const WholeChar* const whole_chars = whole_chars_.data();
  const Seams::Groups* const groups = seams_.partial_groups();
  Symbol* symbol = symbols;
  unsigned faults = 0, before = 0;
  for (std::uint32_t at = 0; at < word.size();) {
    const auto [code, size] = utf8::decode(&word[at]);
    if (size == 4) return {};
    faults |=
        (std::exchange(before, groups[code].as_left) & groups[code].as_right) | !whole_chars[code].exists;
    *symbol++ = {static_cast<Id>(whole_chars[code].id), at += size};
  }
  return {symbols, faults ? symbols : symbol};
}

std::span<Symbol> ByteBpe::spell(std::string_view word, Symbol* symbols) const {
  const auto size = static_cast<std::uint32_t>(word.size());
  if (const Id id = unmerged_outlines_[outline_of(word)] ? unmerged_.find(word) : kNoId; id != kNoId) {
    symbols[0] = {id, size};
    return {symbols, 1};
  }
  const Id* const byte_ids = byte_ids_.data();
  std::uint32_t at = 0;
  for (; at < size && byte_at(&word[at]) < 0x80; poll_interrupt_at(++at)) {
    symbols[at] = {byte_ids[byte_at(&word[at])], at + 1};
  }
  if (at == size) return {symbols, at};
  if (size <= kLongestTriedWhole) {
    if (const auto chars = spell_whole_chars(word, symbols); !chars.empty()) return chars;
    at = 0;
  }
  std::size_t count = at, steps = 0;
  for (char32_t before = at ? word[at - 1] : 0; at < size; poll_interrupt_at(++steps)) {
    const utf8::Char next = utf8::decode(&word[at]);
    const std::uint32_t end = at + next.size;
    if (const WholeChar whole = next.size == 2 || next.size == 3 ? whole_chars_[next.code] : WholeChar{};
        whole.exists && !(whole.exposed_left && at > 0 && seams_.may_join_parts(before, next.code)) &&
        !(whole.exposed_right && end < size &&
          seams_.may_join_parts(next.code, utf8::decode(&word[end]).code))) {
      symbols[count++] = {static_cast<Id>(whole.id), at = end};
    }
    for (; at < end; ++at) symbols[count++] = {byte_ids[byte_at(&word[at])], at + 1};
    before = next.code;
  }
  return {symbols, count};
}

void ByteBpe::encode_word(std::string_view word, Job& job) const {
  Scratch<Symbol, 256> symbols(word.size());
  emit(merge(merges_, spell(word, symbols.data())), word, job);
}

void ByteBpe::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  merge_each(
      merges_, words, job, ends, [&](std::string_view word, Symbol* room) { return spell(word, room); },
      [&](std::span<Symbol> symbols, std::string_view word) { emit(symbols, word, job); });
}

}  // namespace piecework
