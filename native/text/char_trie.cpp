#include "text/char_trie.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace piecework {

class CharTrieBuilder {
 public:
  explicit CharTrieBuilder(std::vector<CharTrie::Entry> entries) : entries_(std::move(entries)) {
    std::ranges::stable_sort(entries_, {}, &CharTrie::Entry::key);
    number_characters();
    occupy(0);
    // Depth first, so that the nodes of one key's tail lie together and share cache lines.
    pending_.push_back({0, 0, 0, entries_.size()});
    for (std::size_t done = 0; !pending_.empty(); poll_interrupt_at(++done)) {
      const Subtree tree = pending_.back();
      pending_.pop_back();
      place_children(tree);
    }
    nodes_.resize(nodes_.size() + alphabet_size_);  // so that no `base + n` lies outside
  }

  void write(TableWriter& writer) const {
    numbers_.write(writer);
    writer.array(nodes_);
  }

 private:
  // The entries from `begin` to `end` share the `depth` bytes that lead to `node`.
  struct Subtree {
    std::uint32_t node;
    std::size_t depth, begin, end;
  };

  // Full stretches are searched only so far before the search moves on for good.
  static constexpr std::size_t kPatience = 64 * 64;

  void number_characters() {
    std::vector<char32_t> alphabet;
    for (const auto& entry : entries_) {
      utf8::for_each(entry.key, [&](char32_t code) {
        if (numbers_.edit(code)++ == 0) alphabet.push_back(code);
      });
    }
    std::ranges::stable_sort(alphabet, std::greater{}, [&](char32_t code) { return numbers_[code]; });
    for (const char32_t code : alphabet) numbers_.edit(code) = ++alphabet_size_;
  }

  void place_children(Subtree tree) {
    std::size_t at = tree.begin;
    for (; at < tree.end && entries_[at].key.size() == tree.depth; ++at) {
      nodes_[tree.node].value = entries_[at].value;
    }
    const std::size_t first_child = pending_.size();
    while (at < tree.end) {
      const utf8::Char next = utf8::decode(entries_[at].key.data() + tree.depth);
      const std::size_t begin = at;
      while (at < tree.end && utf8::decode(entries_[at].key.data() + tree.depth).code == next.code) ++at;
      pending_.push_back({numbers_[next.code], tree.depth + next.size, begin, at});
    }
    const auto children = std::span(pending_).subspan(first_child);
    if (children.empty()) return;
    const std::uint32_t base = nodes_[tree.node].base = find_base(children);
    for (Subtree& child : children) {
      nodes_[tree.node].filter |= 1u << child.node % 32;
      child.node += base;
      occupy(child.node);
      nodes_[child.node].parent = tree.node;
    }
  }

  // Tries 64 bases at a time. Until they are placed, the children hold their character's number as `node`.
  std::uint32_t find_base(std::span<const Subtree> children) {
    const std::size_t lowest = std::ranges::min(children, {}, &Subtree::node).node;
    const std::size_t spread = std::ranges::max(children, {}, &Subtree::node).node - lowest;
    std::size_t near = std::max(last_placed_, lowest) - lowest;
    std::size_t& start =
        spread < 64 ? near : search_start_[std::min<std::size_t>(std::bit_width(children.size()), 8) - 1];
    for (std::size_t base = start;; base += 64) {
      std::uint64_t taken = 0;
      for (std::size_t i = 0; i < children.size() && ~taken; ++i)
        taken |= taken_from(base + children[i].node);
      if (~taken) {
        if (base > start + kPatience) start = base - kPatience;
        base += std::countr_one(taken);
        if (spread < 64) last_placed_ = base + lowest;
        return static_cast<std::uint32_t>(base);
      }
    }
  }

  std::uint64_t taken_from(std::size_t slot) const noexcept {
    const auto word = [&](std::size_t index) { return index < taken_.size() ? taken_[index] : 0; };
    return word(slot / 64) >> slot % 64 | word(slot / 64 + 1) << 1 << (63 - slot % 64);
  }

  void occupy(std::size_t slot) {
    if (slot >= nodes_.size()) {
      nodes_.resize(slot + 1);
      taken_.resize(slot / 64 + 1);
    }
    taken_[slot / 64] |= std::uint64_t{1} << slot % 64;
  }

  std::vector<CharTrie::Entry> entries_;
  CharTable<std::uint32_t> numbers_;
  std::uint32_t alphabet_size_ = 0;
  std::vector<CharTrie::Node> nodes_;
  std::vector<std::uint64_t> taken_;
  std::vector<Subtree> pending_;
  std::size_t last_placed_ = 0;
  std::size_t search_start_[8] = {};  // by the order of magnitude of the number of children
};

void CharTrie::build(std::vector<Entry> entries, TableWriter& writer) {
  CharTrieBuilder(std::move(entries)).write(writer);
}

}  // namespace piecework
