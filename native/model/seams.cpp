#include "model/seams.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <optional>
#include <set>

#include "base/parallel.hpp"
#include "base/utf8.hpp"
#include "simd/levels.hpp"

namespace piecework {
namespace {

constexpr std::size_t kMostPairsOfPartialMerge = 4096;
constexpr int kMostWordBits = 16, kEdgeBits = 14;

using Chars = std::bitset<0x10000>;

std::string_view last_char_of(std::string_view bytes) {
  std::size_t start = bytes.size() - 1;
  while (start > 0 && utf8::is_continuation(bytes[start])) --start;
  return bytes.substr(start);
}

std::string_view first_char_of(std::string_view bytes) {
  return bytes.substr(0, std::max(1, std::countl_one(byte_at(bytes.data()))));
}

bool is_whole(std::string_view bytes) { return utf8::is_valid(bytes); }

// The characters below U+10000 that end with `part`, or with `at_start` that start with it.
std::vector<char32_t> fitting(std::string_view part, bool at_start) {
  if (is_whole(part))
    return part.size() < 4 ? std::vector{utf8::decode(part.data()).code} : std::vector<char32_t>{};
  std::uint32_t bits = at_start ? byte_at(part.data()) & 0x1F : 0;
  for (const char byte : part.substr(at_start)) bits = bits << 6 | (byte & 0x3F);
  const int size = at_start ? std::countl_one(byte_at(part.data())) : 3;
  const int missing = 6 * (size - static_cast<int>(part.size()));
  if (size > 3 || missing <= 0) return {};
  const std::uint32_t step = at_start ? 1 : 1 << 6 * part.size(), first = at_start ? bits << missing : bits;
  const std::uint32_t end = at_start ? first + (1 << missing) : 0x10000;
  std::vector<char32_t> codes;
  for (std::uint32_t code = first; code < end; code += step) {
    if (code >= 0x80 && code < 0x10000) codes.push_back(code);
  }
  return codes;
}

bool has_three_bytes(char32_t code) { return code >= 0x800 && code < 0x10000; }

// Of two three-byte characters.
class PairHash {
 public:
  // Reads eight bytes.
  explicit PairHash(const char* pair) noexcept : hash_(load<std::uint64_t>(pair) * (kSpread << 16)) {}
  PairHash(char32_t left, char32_t right) noexcept {
    char bytes[8] = {};
    utf8::encode(right, utf8::encode(left, bytes));
    *this = PairHash(bytes);
  }

  std::size_t word(int bits) const noexcept { return hash_ >> (64 - bits); }
  int first_bit() const noexcept { return hash_ >> 42 & 63; }
  int second_bit() const noexcept { return hash_ >> 36 & 63; }

 private:
  std::uint64_t hash_;
};

// The outermost character of a whole word's token, and the one next to it or else zero.
struct Edge {
  char32_t outer, inner;
  bool is_start;
};

// An edge is known by its pair, and pairs are looked at only between characters with these leads. So a lead
// goes if it starts an edge that would not be seen.
simd::ByteSet leads_that_show(std::span<const Edge> edges, simd::ByteSet leads) {
  const auto is_sought = [&](char32_t code) {
    return has_three_bytes(code) && leads.contains(0xE0 | code >> 12);
  };
  const auto is_hidden = [&](const Edge& edge) { return is_sought(edge.outer) && !is_sought(edge.inner); };
  for (auto edge = edges.begin(); (edge = std::ranges::find_if(edges, is_hidden)) != edges.end();) {
    leads.remove(static_cast<std::uint8_t>(0xE0 | edge->outer >> 12));
  }
  return leads;
}

// A small filter stays in the processor's cache, but each false positive makes a new word. So halve it for as
// long as at most about 2% of pairs pass.
std::vector<std::uint64_t> folded(std::vector<std::uint64_t> filter) {
  while (filter.size() > 1024) {
    std::vector<std::uint64_t> half(filter.size() / 2);
    std::size_t set_bits = 0;
    for (std::size_t i = 0; i < half.size(); ++i)
      set_bits += std::popcount(half[i] = filter[2 * i] | filter[2 * i + 1]);
    if (set_bits > 9 * half.size()) break;
    filter = std::move(half);
  }
  return filter;
}

struct Group {
  Chars left, right;

  std::size_t pairs() const { return left.count() * right.count(); }
  Group operator|(const Group& other) const { return {left | other.left, right | other.right}; }
};

// Merges that share their right side make an exact group. Each joins the group that it widens least.
std::vector<Group> group(const std::map<std::string_view, std::set<std::string_view>>& lefts_of_right,
                         std::size_t count) {
  std::vector<Group> groups(count);
  std::vector<std::size_t> sizes(count), growth(count);
  for (const auto& [right, lefts] : lefts_of_right) {
    poll_interrupt();
    Group exact;
    for (const char32_t code : fitting(right, true)) exact.right.set(code);
    for (const std::string_view left : lefts) {
      for (const char32_t code : fitting(left, false)) exact.left.set(code);
    }
    if (exact.pairs() == 0) continue;
    for (std::size_t i = 0; i < groups.size(); ++i) growth[i] = (groups[i] | exact).pairs() - sizes[i];
    const std::size_t best = std::ranges::min_element(growth) - growth.begin();
    groups[best] = groups[best] | exact;
    sizes[best] += growth[best];
  }
  return groups;
}

}  // namespace

void Seams::build(std::span<const Sides> merges, const Vocab& whole_words, simd::ByteSet leads,
                  TableWriter& writer) {
  std::vector<std::uint64_t> pairs(1 << kMostWordBits);
  const auto add_pair = [&](char32_t left, char32_t right) {
    if (!has_three_bytes(left) || !has_three_bytes(right)) return;
    const PairHash hash(left, right);
    pairs[hash.word(kMostWordBits)] |= std::uint64_t{1} << hash.first_bit() | std::uint64_t{1}
                                                                                  << hash.second_bit();
  };
  std::map<std::string_view, std::set<std::string_view>> partial_pairs;
  for (const Sides& sides : merges) {
    if (sides.left.empty() || sides.right.empty() || utf8::is_continuation(sides.right[0])) continue;
    const std::string_view left = last_char_of(sides.left), right = first_char_of(sides.right);
    if (is_whole(left) && is_whole(right)) {
      add_pair(utf8::decode(left.data()).code, utf8::decode(right.data()).code);
    } else if (is_whole(left) || utf8::is_continuation(left[0])) {  // else no valid text has this pair
      partial_pairs[right].insert(left);
    }
  }

  // With no seam inside a whole word's token or at its ends, a fragment is that token only if its word is.
  std::vector<Edge> edges;
  for (const auto& [token, id] : whole_words) {
    if (token.empty() || !is_whole(token)) continue;
    std::vector<char32_t> codes{0};
    utf8::for_each(token, [&](char32_t code) { codes.push_back(code); });
    codes.push_back(0);
    for (std::size_t i = 1; i < codes.size(); ++i) add_pair(codes[i - 1], codes[i]);
    edges.push_back({codes[1], codes[2], true});
    edges.push_back({codes.end()[-2], codes.end()[-3], false});
  }
  std::vector<std::uint8_t> edge_pairs;
  for (const auto [outer, inner, is_start] : edges) {
    if (!has_three_bytes(outer) || !has_three_bytes(inner)) continue;
    edge_pairs.resize(1 << kEdgeBits);
    edge_pairs[(is_start ? PairHash(outer, inner) : PairHash(inner, outer)).word(kEdgeBits)] = true;
  }

  // A partial merge that few pairs of characters fit goes into the filter as those pairs.
  simd::ByteSet partial_ends, partial_leads;
  const auto wide_fitting = [](std::string_view part, bool at_start) {
    auto codes = fitting(part, at_start);
    std::erase_if(codes, std::not_fn(has_three_bytes));
    return codes;
  };
  for (const auto& [right, lefts] : partial_pairs) {
    poll_interrupt();
    const auto right_codes = wide_fitting(right, true);
    for (const std::string_view left : lefts) {
      const auto left_codes = wide_fitting(left, false);
      if (left_codes.size() * right_codes.size() > kMostPairsOfPartialMerge) {
        partial_ends.add(byte_at(&left.back()), byte_at(&left.back()));
        partial_leads.add(byte_at(right.data()), byte_at(right.data()));
        continue;
      }
      for (const char32_t first : left_codes) {
        for (const char32_t second : right_codes) add_pair(first, second);
      }
    }
  }

  std::vector<Groups> partial_groups(0x10000);
  std::uint16_t bit = 1;
  for (const Group& members : group(partial_pairs, 16)) {
    for (std::size_t code = 0; code < partial_groups.size(); ++code) {
      if (members.left[code]) partial_groups[code].as_left |= bit;
      if (members.right[code]) partial_groups[code].as_right |= bit;
    }
    bit <<= 1;
  }
  writer.array(folded(std::move(pairs)));
  writer.array(partial_groups);
  writer.value(leads_that_show(edges, leads));
  writer.value(partial_ends);
  writer.value(partial_leads);
  writer.array(edge_pairs);
}

void Seams::mark(std::string_view text, Bitmap& cuts) const {
  std::uint64_t* const words = cuts.words().data();
  simd::at_best_level([&] { edges_.empty() ? mark_all<false>(text, words) : mark_all<true>(text, words); });
}

template <bool kHasEdges>
void Seams::mark_all(std::string_view text, std::uint64_t* cuts) const {
  const std::uint64_t* const pairs = pairs_.data();
  const std::uint8_t* const edge_pairs = edges_.data();
  const int word_bits = word_bits_;
  // A block's seams are held until the next block shows whether an edge touches them.
  std::uint64_t *held_for = cuts, held = 0, earlier_leads = 0, earlier_edges = 0;
  for (std::size_t from = 0; from < text.size(); poll_interrupt_at(from += simd::kStretch)) {
    const std::string_view stretch = text.substr(from, simd::kStretch);
    std::uint64_t leads[simd::kStretch / 64], partial_leads[simd::kStretch / 64],
        partial_ends[simd::kStretch / 64];
    if (!simd::active.match_all(leads_, stretch, leads)) {
      earlier_leads = 0;
      continue;
    }
    const bool may_be_partial =
        simd::active.match_all(partial_leads_, stretch, partial_leads) &&
        simd::active.match_all(partial_ends_, {stretch.data() - 1, stretch.size()}, partial_ends);
    for (std::size_t i = 0; i * 64 < stretch.size(); ++i) {
      const char* const block = &stretch[i * 64];
      std::uint64_t& own_cuts = cuts[from / 64 + i];
      const std::uint64_t open =
          leads[i] & (leads[i] << 3 | std::exchange(earlier_leads, leads[i]) >> 61) & ~own_cuts;
      std::uint64_t joined = 0, edges = 0;
      for (std::uint64_t bits = open; bits; bits &= bits - 1) {
        const int at = std::countr_zero(bits);
        const PairHash hash(block + at - 3);
        const std::uint64_t word = pairs[hash.word(word_bits)];
        joined |= (word >> hash.first_bit() & word >> hash.second_bit() & 1) << at;
        if (kHasEdges) edges |= std::uint64_t{edge_pairs[hash.word(kEdgeBits)]} << at;
      }
      edges &= joined;
      std::uint64_t seams = open & ~joined;
      for (auto bits = may_be_partial ? seams & partial_leads[i] & partial_ends[i] : 0; bits;
           bits &= bits - 1) {
        const int at = std::countr_zero(bits);
        seams ^=
            std::uint64_t{may_join_parts(utf8::decode_three(block + at - 3), utf8::decode_three(block + at))}
            << at;
      }
      *std::exchange(held_for, &own_cuts) |= held & ~(edges << 61);
      held = seams & ~(edges >> 3 | edges << 3 | std::exchange(earlier_edges, edges) >> 61);
    }
  }
  *held_for |= held;
}

}  // namespace piecework
