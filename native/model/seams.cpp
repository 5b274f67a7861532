#include "model/seams.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <optional>
#include <set>

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {
namespace {

constexpr std::size_t kMostPairsOfPartialMerge = 4096;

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

// As `mark` reads two three-byte characters from a text. Zero for a pair that is longer.
std::uint64_t pair_of(char32_t left, char32_t right) {
  char bytes[8] = {};
  const char* end = utf8::encode(right, utf8::encode(left, bytes));
  return end - bytes <= 6 ? load<std::uint64_t>(bytes) << 16 : 0;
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
    const auto [word, first, second] = probe_of(pair_of(left, right), kMostWordBits);
    pairs[word] |= std::uint64_t{1} << first | std::uint64_t{1} << second;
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
  Chars firsts, lasts;
  for (const auto& [token, id] : whole_words) {
    if (token.empty() || !is_whole(token)) continue;
    char32_t last = 0;
    utf8::for_each(token, [&](char32_t code) { add_pair(std::exchange(last, code), code); });
    for (const char32_t code : fitting(first_char_of(token), true)) firsts.set(code);
    for (const char32_t code : fitting(last_char_of(token), false)) lasts.set(code);
  }
  std::vector<Group> edges;
  if (firsts.any()) edges.push_back({~Chars{}, firsts});
  if (lasts.any()) edges.push_back({lasts, ~Chars{}});

  // A partial merge that few pairs of three-byte characters fit goes into the filter as those pairs.
  std::bitset<256> unfiltered;
  const auto is_narrow = [](char32_t code) { return code < 0x800; };
  for (const auto& [right, lefts] : partial_pairs) {
    poll_interrupt();
    auto right_codes = fitting(right, true);
    std::erase_if(right_codes, is_narrow);
    for (const std::string_view left : lefts) {
      auto left_codes = fitting(left, false);
      std::erase_if(left_codes, is_narrow);
      if (left_codes.size() * right_codes.size() > kMostPairsOfPartialMerge) {
        unfiltered.set(byte_at(right.data()));
        continue;
      }
      for (const char32_t first : left_codes) {
        for (const char32_t second : right_codes) add_pair(first, second);
      }
    }
  }
  simd::ByteSet filtered_leads;
  for (unsigned byte = 0xE0; byte <= 0xEF; ++byte) {
    if (leads.contains(static_cast<std::uint8_t>(byte)) && !unfiltered[byte]) filtered_leads.add(byte, byte);
  }

  std::vector<Groups> partial_groups(0x10000);
  std::uint16_t bit = 1;
  std::vector<Group> groups = group(partial_pairs, 16 - edges.size());
  groups.insert(groups.begin(), edges.begin(), edges.end());
  for (const Group& members : groups) {
    for (std::size_t code = 0; code < partial_groups.size(); ++code) {
      if (members.left[code]) partial_groups[code].as_left |= bit;
      if (members.right[code]) partial_groups[code].as_right |= bit;
    }
    bit <<= 1;
  }
  writer.array(folded(std::move(pairs)));
  writer.array(partial_groups);
  writer.value(leads);
  writer.value(filtered_leads);
  writer.value(static_cast<std::uint16_t>(low_bits(edges.size())));
}

void Seams::mark(std::string_view text, Bitmap& cuts) const {
  std::uint64_t carried = 0;
  for (std::size_t start = 0; start < text.size(); start += 64) {
    poll_interrupt_at(start);
    const char* const block = &text[start];
    const std::uint64_t leads = simd::within(simd::active.match(leads_, block), text.size() - start);
    const std::uint64_t after_three_bytes = leads << 3 | std::exchange(carried, leads >> 61);
    const std::uint64_t open = leads & ~cuts.words()[start / 64] & ~std::uint64_t{start == 0};
    if (!open) continue;
    const std::uint64_t easy = open & after_three_bytes & simd::active.match(filtered_leads_, block);
    std::uint64_t seams = 0;
    for (std::uint64_t bits = easy; bits; bits &= bits - 1) {
      seams |= bits & -bits & (may_join(load<std::uint64_t>(block - 3 + std::countr_zero(bits)) << 16) - 1);
    }
    for (std::uint64_t bits = edge_groups_ ? seams : 0; bits; bits &= bits - 1) {
      const char* const at = block + std::countr_zero(bits);
      const bool is_edge = shared_groups(utf8::decode_three(at - 3), utf8::decode_three(at)) & edge_groups_;
      seams ^= bits & -bits & -std::uint64_t{is_edge};
    }
    for (std::uint64_t bits = open & ~easy; bits; bits &= bits - 1) {
      const char* const at = block + std::countr_zero(bits);
      const utf8::Char left = utf8::decode_before(at);
      const std::uint64_t pair = (load<std::uint64_t>(at - left.size) & low_bits(8 * left.size + 24)) << 16;
      seams |= bits & -bits & ((may_join_parts(left.code, utf8::decode_three(at)) | may_join(pair)) - 1);
    }
    cuts.words()[start / 64] |= seams;
  }
}

}  // namespace piecework
