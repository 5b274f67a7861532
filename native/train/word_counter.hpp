// Counts the words of a corpus, batch by batch, in bounded memory.
//
// When the words outgrow the budget, the rare ones are sampled: a word of count c below a threshold t stays
// with probability c / t, and then counts as t. Every sum of counts keeps its expected value, which matters
// for Chinese, where most words are clauses that occur once. The draw is a hash of the word, and it happens
// between batches, so the result does not depend on the threads.
#pragma once

#include <array>
#include <span>

#include "base/buffer.hpp"
#include "pipeline/encoder.hpp"
#include "train/word_table.hpp"

namespace piecework {

// Word i is text[bounds[i]:bounds[i + 1]]. The most frequent come first.
struct Words {
  // How often a character occurs at one kind of place in a word.
  struct Character {
    char32_t code;
    bool first, last;
    std::int64_t count;
  };

  std::string_view operator[](std::size_t word) const noexcept {
    return {text.data() + bounds[word], text.data() + bounds[word + 1]};
  }

  std::vector<Character> characters() const;

  // The words of the corpus without a `part` of it. None that only the part has is left, even after sampling.
  Words without(const Words& part) const;

  Buffer<char> text;
  Buffer<std::int64_t> bounds, counts;
  std::int64_t threshold = 1;  // above 1 if words were sampled
};

class WordCounter {
 public:
  // `budget` is in bytes, and covers what training later builds from the words.
  explicit WordCounter(std::size_t budget) : shard_budget_(budget / kShards) {}

  void add(const Encoder& encoder, std::span<const Source> texts, std::size_t threads);

  // Hands over the words, and starts afresh.
  Words finish();

 private:
  static constexpr int kShardBits = 6;
  static constexpr std::size_t kShards = 1 << kShardBits;

  using Tally = std::array<WordTable, kShards>;

  struct Shard {
    WordTable table;
    std::int64_t threshold = 1;
    std::uint64_t draws = 0;
  };

  static void count(std::string_view word, Tally& tally);
  void thin_out(Shard& shard) const;

  std::size_t shard_budget_;
  std::array<Shard, kShards> shards_;
  std::vector<Tally> tallies_;  // of the batch at hand, one a thread
};

}  // namespace piecework
