// Texts with their ids, in bounded memory. Any number of threads may share a store.
//
// It takes no lock, so a child forked at any moment finds it usable. A thread takes an entry out of its place
// while it reads it, and another that wants the same entry just then goes without.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/buffer.hpp"

namespace piecework {

struct Turn {
  std::string text;    // in UTF-8
  std::size_t length;  // in characters
  std::vector<Id> ids;
  bool was_recalled = false;  // since eviction last came by

  std::size_t bytes() const noexcept { return sizeof(Turn) + text.size() + ids.size() * sizeof(Id); }
};

class TurnStore {
 public:
  explicit TurnStore(std::size_t most_bytes);
  ~TurnStore();

  // Appends the ids of `text` and returns its length, or returns 0 if it is not here.
  std::size_t recall(std::string_view text, Buffer<Id>& ids);
  void keep(std::unique_ptr<Turn> turn);

  std::size_t bytes() const noexcept { return bytes_; }

 private:
  static constexpr std::size_t kWays = 4;

  struct Place {
    std::atomic<std::uint64_t> hash;  // only a hint
    std::atomic<Turn*> turn;
  };

  std::span<Place, kWays> places_for(std::uint64_t hash) noexcept;
  void put(Place& place, Turn* turn) noexcept;
  void evict() noexcept;

  const std::size_t most_bytes_;
  std::vector<Place> places_;
  std::atomic<std::size_t> bytes_ = 0, hand_ = 0;
};

}  // namespace piecework
