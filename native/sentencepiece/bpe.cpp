#include "sentencepiece/bpe.hpp"

#include <numeric>
#include <queue>
#include <unordered_map>

namespace piecework::sentencepiece {
namespace {

constexpr std::uint32_t kNoRank = MergeTable::kNoRank;

// Orders scores as SentencePiece does, which puts -0 below 0.
std::int32_t order_of(float score) {
  const auto bits = std::bit_cast<std::int32_t>(score);
  return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
}

struct Joined {
  std::uint32_t rank;
  Id symbol;
};

// `join(left, right)` says what two neighbours make.
// Unlike in `merge_by_heap`, pairs of one rank may make different symbols.
template <class Join>
std::span<Symbol> merge_by_scores(std::span<Symbol> symbols, Join&& join) {
  struct Link {
    std::uint32_t previous, next;
    Joined joined;
  };
  const auto count = static_cast<std::uint32_t>(symbols.size());
  std::vector<Link> links(count);
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> heap;  // rank << 32 | place
  const auto rate = [&](std::uint32_t left) {
    Link& link = links[left];
    link.joined = link.next < count ? join(symbols[left].id, symbols[link.next].id) : Joined{kNoRank, 0};
    if (link.joined.rank != kNoRank) heap.push(std::uint64_t{link.joined.rank} << 32 | left);
  };
  for (std::uint32_t i = 0; i < count; poll_interrupt_at(++i)) {
    links[i] = {i - 1, i + 1, {}};
    rate(i);
  }
  for (std::size_t steps = 0; !heap.empty(); poll_interrupt_at(++steps)) {
    const auto rank = static_cast<std::uint32_t>(heap.top() >> 32),
               left = static_cast<std::uint32_t>(heap.top());
    heap.pop();
    if (links[left].joined.rank != rank) continue;
    const std::uint32_t right = links[left].next, next = links[left].next = links[right].next;
    symbols[left] = {links[left].joined.symbol, symbols[right].end};
    links[right].joined.rank = kNoRank;
    if (next < count) links[next].previous = left;
    if (left > 0) rate(links[left].previous);
    rate(left);
  }
  std::size_t kept = 0;
  for (std::uint32_t place = 0; place < count; place = links[place].next) symbols[kept++] = symbols[place];
  return symbols.first(kept);
}

std::span<Symbol> symbols_of(std::string_view word, const CharTable<Id>& symbol_of_char, Symbol* symbols) {
  std::size_t count = 0;
  for (std::uint32_t at = 0; at < word.size(); poll_interrupt_at(count)) {
    const utf8::Char next = utf8::decode(&word[at]);
    symbols[count++] = {symbol_of_char[next.code], at += next.size};
  }
  return {symbols, count};
}

// Numbers the characters in the order of their codes, which puts the commonest in the merge table's grid.
CharTable<Id> number_chars(std::span<const Piece> pieces, Id& count) {
  CharTable<Id> numbers;
  for (const Piece& piece : pieces)
    utf8::for_each(piece.text, [&](char32_t code) { numbers.edit(code) = 1; });
  for (char32_t code = 0; code < kCodePoints; ++code) {
    if (numbers[code]) numbers.edit(code) = count++;
  }
  return numbers;
}

}  // namespace

void Bpe::build(std::vector<Piece> pieces, TableWriter& writer) {
  Id symbol_count = 1;
  const CharTable<Id> symbol_of_char = number_chars(pieces, symbol_count);
  std::vector<Entry> entries(symbol_count);
  std::vector<std::string_view> texts(symbol_count);
  std::ranges::stable_sort(pieces, std::greater{}, [](const Piece& piece) { return order_of(piece.score); });
  for (std::uint32_t i = 0, rank = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    rank += i > 0 && order_of(piece.score) != order_of(pieces[i - 1].score);
    const Id id = piece.is_unused ? kNoId : piece.id;
    if (const utf8::Char first = utf8::decode(piece.text.data()); first.size == piece.text.size()) {
      entries[symbol_of_char[first.code]].id = id;
    } else {
      entries.push_back({id, rank});
      texts.push_back(piece.text);
    }
  }
  if (entries.size() >= kIdLimit) throw Error(Error::kLimit, "The model has too many pieces and characters.");

  // Shorter pieces first, so that the merges inside a piece are known.
  std::vector<Id> order(entries.size() - symbol_count);
  std::iota(order.begin(), order.end(), symbol_count);
  std::ranges::stable_sort(order, {}, [&](Id symbol) { return texts[symbol].size(); });
  std::unordered_map<std::uint64_t, Id> made_of;
  const auto join = [&](Id left, Id right) {
    const auto found = made_of.find(MergeTable::pair_of(left, right));
    return found == made_of.end() ? Joined{kNoRank, 0} : Joined{entries[found->second].rank, found->second};
  };
  std::vector<Symbol> room;
  std::vector<std::uint32_t> merges_of_rank(pieces.size());
  for (const Id symbol : order) {
    poll_interrupt_at(symbol);
    room.resize(texts[symbol].size());
    const auto parts = merge_by_scores(symbols_of(texts[symbol], symbol_of_char, room.data()), join);
    if (parts.size() != 2) continue;  // merging never makes it
    Entry& entry = entries[symbol];
    entry = {entry.id, entry.rank, parts[0].id, parts[1].id, parts[0].end};
    made_of[MergeTable::pair_of(entry.left, entry.right)] = symbol;
    ++merges_of_rank[entry.rank];
  }
  for (const Id symbol : order) {
    Entry& entry = entries[symbol];
    entry.is_marked =
        merges_of_rank[entry.rank] > 1 || entries[entry.left].is_marked || entries[entry.right].is_marked;
  }

  std::vector<Merge> merges;
  std::vector<Seams::Sides> sides;
  std::vector<Id> plain_ids;
  for (const Entry& entry : entries) {
    const auto symbol = static_cast<Id>(plain_ids.size());
    plain_ids.push_back(entry.is_marked ? kNoId : entry.id);
    if (!entry.left) continue;
    merges.push_back({entry.left, entry.right, symbol});
    sides.push_back({texts[symbol].substr(0, entry.left_size), texts[symbol].substr(entry.left_size)});
  }
  MergeTable::build(merges, writer);
  Seams::build(sides, {}, simd::ByteSet::of(0xE0, 0xEF), writer);
  symbol_of_char.write(writer);
  writer.array(entries);
  writer.array(plain_ids);
}

Bpe::Bpe(Tables tables, Fallback fallback)
    : piecework::Bpe(std::move(tables)),
      symbol_of_char_(tables_),
      entries_(tables_.array<Entry>()),
      plain_ids_(tables_.array<Id>()),
      fallback_(fallback) {}

void Bpe::encode_word(std::string_view word, Job& job) const {
  Scratch<Symbol, 256> room(word.size());
  emit_word(merge(merges_, symbols_of(word, symbol_of_char_, room.data())), word, job);
}

void Bpe::encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
  merge_each(
      merges_, words, job, ends,
      [&](std::string_view word, Symbol* room) { return symbols_of(word, symbol_of_char_, room); },
      [&](std::span<Symbol> symbols, std::string_view word) { emit_word(symbols, word, job); });
}

// `symbols` lie at the start of room for one a byte.
void Bpe::emit_word(std::span<Symbol> symbols, std::string_view word, Job& job) const {
  const auto is_marked = [&](Symbol symbol) {
    return plain_ids_[symbol.id] == kNoId && entries_[symbol.id].is_marked;
  };
  if (std::ranges::any_of(symbols, is_marked)) {
    symbols = merge_by_scores(symbols_of(word, symbol_of_char_, symbols.data()), [&](Id left, Id right) {
      const std::uint32_t place = merges_.rank_of(left, right);
      if (place == kNoRank) return Joined{kNoRank, 0};
      return Joined{entries_[merges_.result_of(place)].rank, merges_.result_of(place)};
    });
  }
  std::uint32_t begin = 0;
  for (const auto [symbol, end] : symbols) {
    const std::string_view text(word.data() + std::exchange(begin, end), word.data() + end);
    const Id id = plain_ids_[symbol];
    id == kNoId ? emit_parts(symbol, text, job) : job.emit(id, text);
  }
}

// An unused piece falls into the two that it was made of.
void Bpe::emit_parts(Id symbol, std::string_view text, Job& job) const {
  const Entry& entry = entries_[symbol];
  if (entry.id != kNoId) return job.emit(entry.id, text);
  if (!entry.left) return fallback_.emit(text, job);
  emit_parts(entry.left, text.substr(0, entry.left_size), job);
  emit_parts(entry.right, text.substr(entry.left_size), job);
}

}  // namespace piecework::sentencepiece
