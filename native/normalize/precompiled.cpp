#include "normalize/precompiled.hpp"

#include <unordered_set>

namespace piecework {
namespace {

constexpr std::size_t kLongestWholeGrapheme = 5;
constexpr std::size_t kMostNodesVisited = 1 << 20;  // real maps need under a tenth of this

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(Error::kFileFormat, "The precompiled character map is damaged: " + cause + ".");
}

std::uint32_t offset_of(std::uint32_t unit) { return unit >> 10 << (unit >> 6 & 8); }

// Gathers neighbouring changes, because tokenizers adds what a deletion uses up to the step before it.
class Changes {
 public:
  explicit Changes(Rewriter& text) : text_(text) {}

  void replace(std::size_t begin, std::size_t end, std::string_view replacement) {
    if (!text_.aligned()) {
      text_.erase(begin, end);
      return text_.write(replacement, {});
    }
    move_to(begin);
    int unused = static_cast<int>(utf8::count_chars(text_.source().substr(begin, end - begin)));
    utf8::for_each(replacement, [&](char32_t code) { steps_.push_back({code, unused-- > 0}); });
    if (unused > 0 && !steps_.empty()) steps_.back().uses += unused;
    // At the very start there is no step before, and all later offsets lag behind.
    lagging_ |= begin == 0 && steps_.empty();
    if (steps_.empty() && !lagging_) {
      text_.erase(begin, end);
      begin_ = end;
    }
    end_ = end;
  }

  void finish() {
    move_to(text_.source().size());
    flush();
  }

 private:
  void move_to(std::size_t place) {
    if (lagging_) {
      const std::string_view unchanged = text_.source().substr(end_, place - end_);
      utf8::for_each(unchanged, [&](char32_t code) { steps_.push_back({code, 1}); });
    } else if (place > end_) {
      flush();
      begin_ = place;
    }
    end_ = place;
  }

  void flush() {
    if (begin_ < end_) text_.replace(begin_, end_, steps_, false);
    steps_.clear();
  }

  Rewriter& text_;
  std::vector<Rewriter::Step> steps_;
  std::size_t begin_ = 0, end_ = 0;
  bool lagging_ = false;
};

}  // namespace

Precompiled::Precompiled(std::string_view charsmap, std::shared_ptr<const CharMap> grapheme_kinds)
    : graphemes_(std::move(grapheme_kinds)) {
  const std::size_t trie_size = charsmap.size() < 4 ? 0 : load<std::uint32_t>(charsmap.data());
  if (trie_size < 4 || trie_size > charsmap.size() - 4) refuse("it is shorter than its header says");
  units_.resize(trie_size / 4);
  std::memcpy(units_.data(), charsmap.data() + 4, units_.size() * 4);
  replacements_ = charsmap.substr(4 + units_.size() * 4);
  if (!utf8::is_valid(replacements_)) refuse("its replacements are not UTF-8");
  suspects_ = find_suspects();
}

Precompiled::Node Precompiled::root() const noexcept { return {offset_of(units_[0]), false}; }

std::optional<Precompiled::Node> Precompiled::child(Node node, std::uint8_t byte) const noexcept {
  const std::uint32_t index = node.children ^ byte, found = unit(index);
  if (byte == 0 || (found & 0x800000FF) != byte) return std::nullopt;
  return Node{index ^ offset_of(found), (found & 0x100) != 0};
}

// Calls `visit(code, node)` for each character that leads on from `node`, after the `bytes` of it read so
// far.
template <class Visit>
void Precompiled::for_each_char_from(Node node, std::string& bytes, std::size_t& budget,
                                     Visit&& visit) const {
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
CharSet Precompiled::find_suspects() const {
  std::vector<CharRange> suspects;
  std::unordered_set<std::uint32_t> seen;
  std::size_t budget = kMostNodesVisited;
  std::string first_bytes, second_bytes;
  for_each_char_from(root(), first_bytes, budget, [&](char32_t first, Node node) {
    if (node.ends_key) {
      suspects.push_back({first, first});
    } else if (seen.insert(node.children).second) {
      for_each_char_from(node, second_bytes, budget,
                         [&](char32_t code, Node) { suspects.push_back({code, code}); });
    }
  });
  return CharSet(std::move(suspects));
}

// For the shortest key that starts `text`.
std::optional<std::string_view> Precompiled::replacement_of(std::string_view text) const {
  std::optional<Node> node = root();
  for (std::size_t i = 0; i < text.size() && node && !node->ends_key; ++i)
    node = child(*node, byte_at(&text[i]));
  if (!node || !node->ends_key) return std::nullopt;
  const std::size_t start = unit(node->children) & 0x7FFFFFFF;
  if (start > replacements_.size() || utf8::is_continuation(replacements_[start])) {
    refuse("a key has no replacement");
  }
  return replacements_.c_str() + start;
}

void Precompiled::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  Changes changes(text);
  const auto try_to_replace = [&](std::size_t begin, std::size_t end) {
    const auto replacement = replacement_of(source.substr(begin, end - begin));
    if (replacement) changes.replace(begin, end, *replacement);
    return replacement.has_value();
  };
  std::size_t done = 0;
  suspects_.for_each_in(source, [&](std::size_t suspect, utf8::Char) {
    if (suspect >= done) done = graphemes_.start_before(source, suspect, done);
    while (done <= suspect) {
      std::size_t at = std::exchange(done, graphemes_.end_of(source, done));
      if (done - at <= kLongestWholeGrapheme && try_to_replace(at, done)) continue;
      for (std::size_t steps = 0; at < done; poll_interrupt_at(++steps)) {
        const std::size_t begin = std::exchange(at, at + utf8::decode(&source[at]).size);
        try_to_replace(begin, at);
      }
    }
  });
  changes.finish();
}

}  // namespace piecework
