#include "jieba/dictionary.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework::jieba {
namespace {

constexpr Code kNoLabel = 0xFFFF;
constexpr std::size_t kStepsPerPoll = 1 << 12;

struct Entry {
  std::string_view word;
  std::uint64_t frequency;
};

void need_below(std::size_t count, std::size_t limit, const char* things) {
  if (count < limit) return;
  throw Error(Error::kLimit,
              "a dictionary must have fewer than " + std::to_string(limit) + " " + things + ".");
}

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r\v\f";
  line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
  return line.substr(0, line.find_last_not_of(kSpace) + 1);
}

Entry parse_line(std::string_view line, std::size_t number) {
  const auto fault = [&](Error::Kind kind, const std::string& cause) {
    return Error(kind, "line " + std::to_string(number) + ": " + cause);
  };
  if (!utf8::is_valid(line)) throw fault(Error::kFileFormat, "the text is not UTF-8.");
  Entry entry{line.substr(0, line.find(' ')), 0};
  const char* end = line.data() + line.size();
  const char* digits = line.data() + std::min(entry.word.size() + 1, line.size());
  const auto [rest, error] = std::from_chars(digits, end, entry.frequency);
  if (error != std::errc() || (rest != end && *rest != ' ')) {
    throw fault(Error::kFileFormat, "expected a word, one space and a frequency, found \"" +
                                        std::string(line.substr(0, 60)) + "\".");
  }
  if (entry.word.size() > kLongestWord && utf8::count_chars(entry.word) > kLongestWord) {
    throw fault(Error::kLimit, "a word may have at most " + std::to_string(kLongestWord) + " characters.");
  }
  return entry;
}

std::vector<Entry> parse(std::string_view text) {
  std::vector<Entry> entries;
  for (std::size_t number = 1; !text.empty(); ++number) {
    if (number % kStepsPerPoll == 0) poll_interrupt();
    const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = trimmed(text.substr(0, size - (text[size - 1] == '\n')));
    if (!line.empty()) entries.push_back(parse_line(line, number));
    text.remove_prefix(size);
  }
  return entries;
}

std::uint64_t total_of(const std::vector<Entry>& entries) {
  std::uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.frequency;
    if (total < entry.frequency) throw Error(Error::kLimit, "the frequencies must add up to less than 2^64.");
  }
  return total;
}

// Of a word's lines, the last one counts.
void sort_distinct(std::vector<Entry>& entries) {
  std::ranges::stable_sort(entries, {}, &Entry::word);
  const auto same_word = [](const Entry& a, const Entry& b) { return a.word == b.word; };
  entries.erase(entries.begin(), std::unique(entries.rbegin(), entries.rend(), same_word).base());
}

// Each character's code. Common ones come first, so that the slots that they select share cache lines.
std::vector<Code> number_characters(const std::vector<Entry>& entries) {
  std::vector<double> uses(128);
  for (const Entry& entry : entries) {
    utf8::for_each(entry.word, [&](char32_t character) {
      if (character >= uses.size()) uses.resize(character + 1);
      uses[character] += 1 + static_cast<double>(entry.frequency);
    });
  }
  std::vector<Code> codes(uses.size(), kUnlisted);
  Code next = kFirstAlphanumeric;
  for (const char* range : {"09", "AZ", "az"}) {
    for (int character = range[0]; character <= range[1]; ++character) codes[character] = next++;
  }
  std::vector<char32_t> others;
  for (char32_t character = 0; character < uses.size(); ++character) {
    if (uses[character] > 0 && codes[character] == kUnlisted) others.push_back(character);
  }
  need_below(others.size(), 65'000, "distinct characters");
  std::ranges::stable_sort(others, std::greater(), [&](char32_t character) { return uses[character]; });
  for (const char32_t character : others) codes[character] = next++;
  return codes;
}

class Grades {
 public:
  Grade of(std::uint64_t frequency) {
    const auto [place, is_new] = known_.try_emplace(frequency, static_cast<Grade>(frequencies.size()));
    if (is_new) {
      need_below(frequencies.size(), 1 << Node::kGradeBits, "distinct frequencies");
      frequencies.push_back(frequency);
      logarithms.push_back(std::log(static_cast<double>(frequency)));
    }
    return place->second;
  }

  std::vector<std::uint64_t> frequencies{0, 1, 0};
  std::vector<double> logarithms{kImpossible, 0, -kImpossible};

 private:
  std::unordered_map<std::uint64_t, Grade> known_{{0, kNoWord}, {1, kOnce}};
};

// A node before it has a place. Index 0 is the root, and so also stands for no child and no sibling.
struct Branch {
  Code label = 0;
  Grade grade = kNoWord;
  std::uint32_t child = 0, sibling = 0, child_count = 0, base = 0;
};

std::vector<Branch> grow_tree(const std::vector<Entry>& sorted, const std::vector<Code>& codes,
                              Grades& grades) {
  std::vector<Branch> tree(1);
  // The words are sorted, so a child that exists already is the newest.
  const auto child = [&](std::uint32_t parent, Code label) {
    const std::uint32_t newest = tree[parent].child;
    if (newest && tree[newest].label == label) return newest;
    need_below(tree.size(), 1 << (Node::kBaseBits - 1), "distinct beginnings of words");
    if (tree.size() % kStepsPerPoll == 0) poll_interrupt();
    tree.push_back({.label = label, .sibling = newest});
    ++tree[parent].child_count;
    return tree[parent].child = static_cast<std::uint32_t>(tree.size() - 1);
  };
  for (const Code label : {kOutside, kLineFeed, kCarriageReturn}) tree[child(0, label)].grade = kBreak;
  tree[child(child(0, kCarriageReturn), kLineFeed)].grade = kBreak;
  for (const Entry& entry : sorted) {
    std::uint32_t at = 0;
    utf8::for_each(entry.word, [&](char32_t character) { at = child(at, codes[character]); });
    tree[at].grade = grades.of(entry.frequency);
  }
  return tree;
}

class Taken {
 public:
  void add(std::size_t at) {
    if (at / 64 + 1 >= words_.size()) words_.resize(at / 32 + 2);
    words_[at / 64] |= std::uint64_t{1} << at % 64;
  }

  // Bit i tells whether `at + i` is free.
  std::uint64_t free_from(std::size_t at) const noexcept {
    if (at / 64 + 1 >= words_.size()) return ~std::uint64_t{0};
    return ~(words_[at / 64] >> at % 64 | words_[at / 64 + 1] << 1 << (63 - at % 64));
  }

 private:
  std::vector<std::uint64_t> words_;
};

// Gives every parent a base at which its children find free slots, trying 64 bases at a time. Large
// families go first. Those of one size search on from where the last one fitted, which keeps this linear.
void choose_bases(std::vector<Branch>& tree, std::size_t code_count) {
  Taken slots, bases;
  tree[0].base = Trie::kRootBase;
  for (std::size_t at = 0; at < Trie::kRootBase + code_count; ++at) slots.add(at);
  for (std::size_t at = 0; at <= Trie::kRootBase; ++at) bases.add(at);

  std::vector<std::vector<std::uint32_t>> parents_by_size(code_count + 1);
  for (std::uint32_t at = 1; at < tree.size(); ++at) {
    if (tree[at].child) parents_by_size[tree[at].child_count].push_back(at);
  }
  std::vector<Code> labels;
  for (std::size_t size = code_count; size > 0; --size) {
    std::size_t from = 0;
    for (const std::uint32_t parent : parents_by_size[size]) {
      if (size > 64 || parent % 64 == 0) poll_interrupt();
      labels.clear();
      for (std::uint32_t at = tree[parent].child; at; at = tree[at].sibling) labels.push_back(tree[at].label);
      std::uint64_t fitting;
      for (;; from += 64) {
        fitting = bases.free_from(from);
        for (std::size_t i = 0; fitting && i < size; ++i) fitting &= slots.free_from(from + labels[i]);
        if (fitting) break;
      }
      const std::size_t base = from + std::countr_zero(fitting);
      need_below(base, 1 << Node::kBaseBits, "slots in its trie");
      tree[parent].base = static_cast<std::uint32_t>(base);
      bases.add(base);
      for (const Code label : labels) slots.add(base + label);
    }
  }
}

std::vector<Node> lay_out(const std::vector<Branch>& tree, std::size_t code_count) {
  const std::size_t last_base = std::ranges::max(tree, {}, &Branch::base).base;
  std::vector<Node> nodes(last_base + code_count, Node::of(kNoLabel, kNoWord, 0));
  for (const Branch& parent : tree) {
    for (std::uint32_t at = parent.child; at; at = tree[at].sibling) {
      nodes[parent.base + tree[at].label] = Node::of(tree[at].label, tree[at].grade, tree[at].base);
    }
  }
  return nodes;
}

}  // namespace

void Dictionary::build(std::string_view text, TableWriter& writer) {
  std::vector<Entry> entries = parse(text);
  const std::uint64_t total_of_lines = total_of(entries);
  sort_distinct(entries);
  const std::vector<Code> codes = number_characters(entries);
  const std::size_t code_count = std::ranges::max(codes) + 1;
  Grades grades;
  std::vector<Branch> tree = grow_tree(entries, codes, grades);
  choose_bases(tree, code_count);
  const std::vector<Node> nodes = lay_out(tree, code_count);
  std::vector<double> single_logarithms;
  for (Code code = 0; code < code_count; ++code) {
    const Grade grade = Trie{nodes.data()}.first(code).grade();
    single_logarithms.push_back(grades.logarithms[grade == kNoWord ? kOnce : grade]);
  }

  writer.value(Totals{total_of_lines, total_of(entries)});
  writer.array(codes);
  writer.array(nodes);
  writer.array(grades.frequencies);
  writer.array(grades.logarithms);
  writer.array(single_logarithms);
}

Dictionary::Dictionary(Tables tables)
    : reader_(std::move(tables)),
      totals_(reader_.value<Totals>()),
      codes_(reader_.array<Code>()),
      nodes_(reader_.array<Node>()),
      frequencies_(reader_.array<std::uint64_t>()),
      logarithms_(reader_.array<double>()),
      single_logarithms_(reader_.array<double>()) {}

std::optional<std::uint64_t> Dictionary::frequency(std::u32string_view word) const noexcept {
  if (word.empty()) return std::nullopt;
  Node node = Node::of(0, kNoWord, Trie::kRootBase);
  for (const char32_t character : word) {
    node = trie().child(node.base(), code_of(character));
    if (!node.bits) return std::nullopt;
  }
  return frequencies_[node.grade()];
}

}  // namespace piecework::jieba
