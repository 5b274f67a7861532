#include "train/word_counter.hpp"

#include <atomic>
#include <map>

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {
namespace {

// A longer word is counted in parts, so that no single one can crowd out the rest.
constexpr std::size_t kLongestWord = 4096;

constexpr std::size_t kPollEvery = 1 << 12;

// The peak of memory that the words cause, here and in `PairQueue`.
std::size_t cost_of(const WordTable& table) { return 16 * table.text_size() + 64 * table.size(); }

// Runs `task(worker, index)` for each index below `count`.
template <class Task>
void share_out(std::size_t count, std::size_t threads, Task&& task) {
  std::atomic<std::size_t> next = 0;
  run_workers(std::min(threads, count), [&](std::size_t worker) {
    for (std::size_t index; (index = next++) < count;) {
      poll_interrupt();
      task(worker, index);
    }
  });
}

// A counting sort: there are few different counts. `for_each(visit, is_last_pass)` calls `visit(word,
// count)`.
template <class ForEach>
Words sorted_by_count(ForEach&& for_each) {
  struct Cursor {
    std::size_t word = 0, byte = 0;
  };
  std::map<std::int64_t, Cursor, std::greater<>> cursors;
  const auto measure = [&](std::string_view word, std::int64_t count) {
    Cursor& size = cursors[count];
    size = {size.word + 1, size.byte + word.size()};
  };
  for_each(measure, false);
  Cursor end;
  for (auto& [count, cursor] : cursors) {
    const Cursor size = std::exchange(cursor, end);
    end = {end.word + size.word, end.byte + size.byte};
  }
  Words words;
  words.text.resize(end.byte);
  words.counts.resize(end.word);
  words.bounds.resize(end.word + 1);
  words.bounds[0] = 0;
  const auto place = [&](std::string_view word, std::int64_t count) {
    Cursor& cursor = cursors[count];
    cursor.byte += word.copy(words.text.data() + cursor.byte, word.size());
    words.counts[cursor.word] = count;
    words.bounds[++cursor.word] = static_cast<std::int64_t>(cursor.byte);
  };
  for_each(place, true);
  return words;
}

}  // namespace

Words Words::without(const Words& part) const {
  WordTable taken;
  for (std::size_t word = 0; word < part.counts.size(); ++word) {
    // Sampling has added less than the threshold to a word's count.
    taken.add(part[word], hash_bytes(part[word]), part.counts[word] + threshold - 1);
  }
  Words rest = sorted_by_count([&](auto&& visit, bool) {
    for (std::size_t index = 0; index < counts.size(); ++index) {
      if (index % kPollEvery == 0) poll_interrupt();
      const std::string_view word = (*this)[index];
      const std::int64_t count = counts[index] - taken.count_of(word, hash_bytes(word));
      if (count > 0) visit(word, count);
    }
  });
  rest.threshold = threshold;
  return rest;
}

std::vector<Words::Character> Words::characters() const {
  using Page = std::array<std::int64_t, 1024>;
  std::vector<std::unique_ptr<Page>> pages(0x110000 * 4 / Page().size());
  for (std::size_t word = 0; word < counts.size(); ++word) {
    if (word % kPollEvery == 0) poll_interrupt();
    const char *const begin = text.data() + bounds[word], *const end = text.data() + bounds[word + 1];
    for (const char* at = begin; at < end;) {
      const utf8::Char next = utf8::decode(at);
      const std::size_t key = next.code * 4 + (at == begin) * 2 + (at + next.size == end);
      auto& page = pages[key / Page().size()];
      if (!page) page = std::make_unique<Page>();
      (*page)[key % page->size()] += counts[word];
      at += next.size;
    }
  }
  std::vector<Character> found;
  for (std::size_t key = 0; key < pages.size() * Page().size(); ++key) {
    const auto& page = pages[key / Page().size()];
    if (const std::int64_t count = page ? (*page)[key % page->size()] : 0) {
      found.push_back({static_cast<char32_t>(key / 4), (key & 2) != 0, (key & 1) != 0, count});
    }
  }
  return found;
}

void WordCounter::add(const Encoder& encoder, std::span<const Source> texts, std::size_t threads) {
  threads = std::clamp<std::size_t>(threads, 1, std::max<std::size_t>(texts.size(), 1));
  tallies_.resize(std::max(threads, tallies_.size()));
  share_out(texts.size(), threads, [&](std::size_t worker, std::size_t text) {
    encoder.for_each_word(texts[text],
                          [&tally = tallies_[worker]](std::string_view word) { count(word, tally); });
  });
  share_out(kShards, threads, [&](std::size_t, std::size_t index) {
    Shard& shard = shards_[index];
    for (Tally& tally : tallies_) {
      tally[index].for_each([&](std::string_view word, const WordTable::Entry& entry) {
        shard.table.add(word, entry.hash, entry.count);
      });
      tally[index].clear();
    }
    if (cost_of(shard.table) > shard_budget_) thin_out(shard);
  });
}

void WordCounter::count(std::string_view word, Tally& tally) {
  while (!word.empty()) {
    std::size_t size = std::min(word.size(), kLongestWord);
    while (size < word.size() && utf8::is_continuation(word[size])) ++size;
    const std::uint64_t hash = hash_bytes(word.substr(0, size));
    tally[hash >> (64 - kShardBits)].add(word.substr(0, size), hash, 1);
    word.remove_prefix(size);
  }
}

// The first round only brings the words that are new since the last call to the threshold of the others.
void WordCounter::thin_out(Shard& shard) const {
  for (;; shard.threshold += shard.threshold / 4 + 1) {
    WordTable kept;
    ++shard.draws;
    shard.table.for_each([&](std::string_view word, const WordTable::Entry& entry) {
      const std::uint64_t seed[] = {entry.hash, shard.draws};
      const std::uint64_t draw = hash_bytes({reinterpret_cast<const char*>(seed), sizeof seed}) >> 16;
      if (static_cast<std::int64_t>(draw) % shard.threshold < entry.count) {
        kept.add(word, entry.hash, std::max(entry.count, shard.threshold));
      }
    });
    shard.table = std::move(kept);
    if (cost_of(shard.table) <= shard_budget_ / 8 * 7) return;
  }
}

Words WordCounter::finish() {
  tallies_.clear();
  const std::int64_t threshold = std::ranges::max_element(shards_, {}, &Shard::threshold)->threshold;
  Words words = sorted_by_count([&](auto&& visit, bool is_last_pass) {
    for (Shard& shard : shards_) {
      poll_interrupt();
      shard.table.for_each([&](std::string_view word, const auto& entry) { visit(word, entry.count); });
      if (is_last_pass) shard = {};
    }
  });
  words.threshold = threshold;
  return words;
}

}  // namespace piecework
