#include "jieba/keywords.hpp"

#include <numeric>

namespace piecework::jieba {
namespace {

constexpr std::uint32_t kNone = Terms::kNone;

// Numbers things in the order in which they first come.
class Numbering {
 public:
  explicit Numbering(std::size_t expected)
      : slots_(std::bit_ceil(2 * std::min<std::size_t>(expected, 1 << 14) + 2)) {}

  // `is_it(number)` tells whether an earlier thing with this hash is the same.
  template <class IsIt>
  std::uint32_t number(std::uint64_t hash, IsIt&& is_it) {
    const auto short_hash = static_cast<std::uint32_t>(hash * kSpread >> 32);
    Slot& slot = probe(short_hash, is_it);
    if (slot.number != kNone) return slot.number;
    if (count_ == kLongestText) throw Error(Error::kLimit, "The text links too many words. Lower the span.");
    slot = {short_hash, count_++};
    if (2 * std::size_t{count_} > slots_.size()) grow();
    return count_ - 1;
  }

 private:
  struct Slot {
    std::uint32_t hash = 0, number = kNone;
  };

  template <class IsIt>
  Slot& probe(std::uint32_t hash, IsIt&& is_it) {
    for (std::size_t at = std::uint64_t{hash} * slots_.size() >> 32;; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if (slot.number == kNone || (slot.hash == hash && is_it(slot.number))) return slot;
    }
  }

  void grow() {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number != kNone) probe(slot.hash, [](std::uint32_t) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::uint32_t count_ = 0;
};

// As Python orders str.
std::strong_ordering compare(const Characters& text, Span one, Span other) noexcept {
  for (std::uint32_t i = 0; i < std::min(one.size(), other.size()); ++i) {
    if (const auto order = text[one.begin + i] <=> text[other.begin + i]; order != 0) return order;
  }
  return one.size() <=> other.size();
}

// The first `most` of the numbers below `count`, as `order_of` compares them. Equals keep their order.
template <class Order>
std::vector<std::uint32_t> sorted_numbers(std::size_t count, std::size_t most, Order&& order_of) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::size_t steps = 0;
  const auto less = [&](std::uint32_t one, std::uint32_t other) {
    poll_interrupt_at(++steps);
    const auto order = order_of(one, other);
    return order == 0 ? one < other : order < 0;
  };
  if (most < count) {
    std::ranges::partial_sort(numbers, numbers.begin() + most, less);
    numbers.resize(most);
  } else {
    std::ranges::sort(numbers, less);
  }
  return numbers;
}

// How often the node `to` follows `from` closely.
struct Link {
  std::uint32_t from, to;
  double count;
};

// Its nodes are the terms that have a link, in the order of their first.
class Graph {
 public:
  Graph(const Terms& terms, std::size_t span) : node_of_term_(terms.distinct.size(), kNone) {
    std::vector<std::uint32_t> places;
    for (std::uint32_t at = 0; at < terms.of_words.size(); ++at) {
      const std::uint32_t term = terms.of_words[at];
      if (term != kNone && terms.distinct[term].count) places.push_back(at);
    }
    Numbering numbering(2 * places.size());
    for (std::size_t i = 0, steps = 0; i < places.size(); ++i) {
      for (std::size_t j = i + 1; j < places.size() && places[j] - places[i] < span; ++j) {
        poll_interrupt_at(++steps);
        const std::uint32_t from = node_of(terms.of_words[places[i]]),
                            to = node_of(terms.of_words[places[j]]);
        const std::uint32_t link = numbering.number(std::uint64_t{from} << 32 | to, [&](std::uint32_t known) {
          return links[known].from == from && links[known].to == to;
        });
        if (link == links.size()) links.push_back({from, to, 0});
        ++links[link].count;
      }
    }
  }

  Buffer<Keyword> nodes;
  Buffer<Link> links;

 private:
  std::uint32_t node_of(std::uint32_t term) {
    if (node_of_term_[term] == kNone) {
      node_of_term_[term] = static_cast<std::uint32_t>(nodes.size());
      nodes.push_back({term, 0});
    }
    return node_of_term_[term];
  }

  std::vector<std::uint32_t> node_of_term_;
};

// For each node, the part of each neighbour's weight that flows to it.
struct Inflows {
  struct Inflow {
    std::uint32_t neighbour;
    double share;
  };

  explicit Inflows(const Graph& graph) : starts(graph.nodes.size() + 1) {
    std::vector<double> totals(graph.nodes.size());
    for (const Link& link : graph.links) {
      for (const std::uint32_t node : {link.from, link.to}) {
        totals[node] += link.count;
        ++starts[node];
      }
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    all.resize(starts.back());
    for (std::size_t i = graph.links.size(); i-- > 0; poll_interrupt_at(i)) {
      const Link& link = graph.links[i];
      all[--starts[link.to]] = {link.from, link.count / totals[link.from]};
      all[--starts[link.from]] = {link.to, link.count / totals[link.to]};
    }
  }

  std::span<const Inflow> of(std::size_t node) const noexcept {
    return {all.data() + starts[node], all.data() + starts[node + 1]};
  }

  std::vector<std::size_t> starts;
  Buffer<Inflow> all;
};

}  // namespace

Terms::Terms(const Characters& text, const Words& words, std::span<const Tag> allowed, bool by_tag)
    : text(text) {
  Numbering numbering(words.spans.size() / 2);
  of_words.resize(words.spans.size());
  for (std::size_t i = 0; i < words.spans.size(); poll_interrupt_at(++i)) {
    const Span word = words.spans[i];
    of_words[i] = kNone;
    if (word.size() < 2 || !(words.tags.empty() || std::ranges::binary_search(allowed, words.tags[i])))
      continue;
    const Tag tag = by_tag ? words.tags[i] : kNoTag;
    std::uint64_t hash = tag;
    for (std::uint32_t at = word.begin; at < word.end; ++at) hash = std::rotl(hash * kSpread, 29) ^ text[at];
    const std::uint32_t term = of_words[i] = numbering.number(hash, [&](std::uint32_t known) {
      return distinct[known].tag == tag && compare(text, distinct[known].span, word) == 0;
    });
    if (term == distinct.size()) distinct.push_back({word, tag, 0});
    ++distinct[term].count;
  }
}

Buffer<Keyword> weigh_by_tf_idf(const Terms& terms, const WordTable& idf, double unlisted_idf) {
  double total = 0;
  for (const Term& term : terms.distinct) total += term.count;
  Buffer<Keyword> keywords;
  keywords.room(terms.distinct.size());
  for (std::uint32_t i = 0; i < terms.distinct.size(); poll_interrupt_at(++i)) {
    constexpr std::size_t kAhead = 12;
    if (i + kAhead < terms.distinct.size()) idf.expect(terms.text, terms.distinct[i + kAhead].span);
    const Term& term = terms.distinct[i];
    if (!term.count) continue;
    const Id index = idf.find(terms.text, term.span);
    const double value = index == kNoId ? unlisted_idf : load<double>(&idf.values()[index * sizeof(double)]);
    keywords.push_back({i, term.count * (value / total)});
  }
  return keywords;
}

Buffer<Keyword> weigh_by_text_rank(const Terms& terms, std::size_t span, double damping) {
  Graph graph(terms, span);
  Buffer<Keyword>& nodes = graph.nodes;
  if (nodes.empty()) return {};
  const Inflows inflows(graph);
  const auto order = sorted_numbers(nodes.size(), nodes.size(), [&](std::uint32_t one, std::uint32_t other) {
    return compare(terms.text, terms.distinct[nodes[one].term].span, terms.distinct[nodes[other].term].span);
  });

  for (Keyword& node : nodes) node.weight = 1.0 / static_cast<double>(nodes.size());
  for (std::size_t round = 0, steps = 0; round < 10; ++round) {
    for (const std::uint32_t node : order) {
      poll_interrupt_at(++steps * 64);
      double sum = 0;
      for (const auto& [neighbour, share] : inflows.of(node)) sum += share * nodes[neighbour].weight;
      nodes[node].weight = (1 - damping) + damping * sum;
    }
  }

  const auto [least, most] = std::ranges::minmax(nodes, {}, &Keyword::weight);
  for (Keyword& node : nodes)
    node.weight = (node.weight - least.weight / 10) / (most.weight - least.weight / 10);
  return std::move(nodes);
}

void keep_heaviest(Buffer<Keyword>& keywords, std::size_t most) {
  Buffer<Keyword> kept;
  const auto heavier_first = [&](std::uint32_t one, std::uint32_t other) {
    return keywords[other].weight <=> keywords[one].weight;
  };
  for (const std::uint32_t at : sorted_numbers(keywords.size(), most, heavier_first))
    kept.push_back(keywords[at]);
  keywords = std::move(kept);
}

}  // namespace piecework::jieba
