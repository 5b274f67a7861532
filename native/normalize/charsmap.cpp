#include "normalize/charsmap.hpp"

#include <unordered_set>

namespace piecework {
namespace {

constexpr std::size_t kLongestKey = 1024;           // longer walks are taken for a loop in the trie
constexpr std::size_t kMostNodesVisited = 1 << 20;  // real maps need under a tenth of this

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(Error::kFileFormat, "The precompiled character map is damaged: " + cause + ".");
}

std::uint32_t offset_of(std::uint32_t unit) { return unit >> 10 << (unit >> 6 & 8); }

}  // namespace

CharsMap::CharsMap(std::string_view charsmap) {
  const std::size_t trie_size = charsmap.size() < 4 ? 0 : load<std::uint32_t>(charsmap.data());
  if (trie_size < 4 || trie_size > charsmap.size() - 4) refuse("it is shorter than its header says");
  units_.resize(trie_size / 4);
  std::memcpy(units_.data(), charsmap.data() + 4, units_.size() * 4);
  replacements_ = charsmap.substr(4 + units_.size() * 4);
  if (!utf8::is_valid(replacements_)) refuse("its replacements are not UTF-8");
}

CharsMap::Node CharsMap::root() const noexcept { return {offset_of(units_[0]), false}; }

std::optional<CharsMap::Node> CharsMap::child(Node node, std::uint8_t byte) const noexcept {
  const std::uint32_t index = node.children ^ byte, found = unit(index);
  if (byte == 0 || (found & 0x800000FF) != byte) return std::nullopt;
  return Node{index ^ offset_of(found), (found & 0x100) != 0};
}

// Calls `visit(code, node)` for each character that leads on from `node`, after the `bytes` of it read so
// far.
template <class Visit>
void CharsMap::for_each_char_from(Node node, std::string& bytes, std::size_t& budget, Visit&& visit) const {
  if (budget-- == 0) refuse("it has too many keys");
  const bool is_lead = bytes.empty();
  for (unsigned byte = is_lead ? 0x01 : 0x80; byte < (is_lead ? 0xF5u : 0xC0u); ++byte) {
    const auto next = child(node, static_cast<std::uint8_t>(byte));
    if (!next) continue;
    bytes += static_cast<char>(byte);
    if (static_cast<int>(bytes.size()) < std::countl_one(byte_at(bytes.data()))) {
      if (next->ends_key) refuse("a key ends inside a character");
      for_each_char_from(*next, bytes, budget, visit);
    } else if (utf8::is_valid(bytes)) {
      if (budget-- == 0) refuse("it has too many keys");
      visit(utf8::decode(bytes.data()).code, *next);
    }
    bytes.pop_back();
  }
}

// The keys of one character, and the second characters of all others.
CharSet CharsMap::suspects() const {
  std::vector<CharRange> found;
  std::unordered_set<std::uint32_t> seen;
  std::size_t budget = kMostNodesVisited;
  std::string first_bytes, second_bytes;
  for_each_char_from(root(), first_bytes, budget, [&](char32_t first, Node node) {
    if (node.ends_key) {
      found.push_back({first, first});
    } else if (seen.insert(node.children).second) {
      for_each_char_from(node, second_bytes, budget,
                         [&](char32_t code, Node) { found.push_back({code, code}); });
    }
  });
  return CharSet(std::move(found));
}

std::string_view CharsMap::replacement_at(Node node) const {
  const std::size_t start = unit(node.children) & 0x7FFFFFFF;
  if (start > replacements_.size() || utf8::is_continuation(replacements_[start])) {
    refuse("a key has no replacement");
  }
  return replacements_.c_str() + start;
}

std::optional<CharsMap::Match> CharsMap::shortest_match(std::string_view text) const {
  std::optional<Node> node = root();
  for (std::size_t size = 0; size < text.size() && (node = child(*node, byte_at(&text[size++])));) {
    if (node->ends_key) return Match{size, replacement_at(*node)};
  }
  return std::nullopt;
}

std::optional<CharsMap::Match> CharsMap::longest_match(std::string_view text) const {
  std::optional<Node> node = root();
  Node last{};
  std::size_t longest = 0;
  for (std::size_t size = 0; size < text.size() && (node = child(*node, byte_at(&text[size++])));) {
    if (size > kLongestKey) refuse("a key is too long");
    if (node->ends_key) last = *node, longest = size;
  }
  if (longest == 0) return std::nullopt;
  if (longest < text.size() && utf8::is_continuation(text[longest])) refuse("a key ends inside a character");
  return Match{longest, replacement_at(last)};
}

}  // namespace piecework
