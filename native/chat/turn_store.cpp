#include "chat/turn_store.hpp"

namespace piecework {
namespace {

constexpr std::size_t kBytesPerPlace = 2048;

// Of the two ends, and of a sample in between: a whole hash would cost more than the comparison that follows.
std::uint64_t hash_of(std::string_view text) noexcept {
  constexpr std::size_t kStep = 64;
  std::uint64_t hash = text.size() + hash_bytes(text.substr(0, kStep));
  std::size_t at = kStep;
  for (; at + kStep < text.size(); at += kStep) hash = std::rotl(hash, 5) + load<std::uint64_t>(&text[at]);
  return (hash ^ hash_bytes(text.substr(std::min(at - kStep / 2, text.size())))) * kSpread;
}

}  // namespace

TurnStore::TurnStore(std::size_t most_bytes)
    : most_bytes_(most_bytes), places_((most_bytes / kBytesPerPlace / kWays + 1) * kWays) {}

TurnStore::~TurnStore() {
  for (Place& place : places_) delete place.turn.load();
}

std::span<TurnStore::Place, TurnStore::kWays> TurnStore::places_for(std::uint64_t hash) noexcept {
  return std::span(places_).subspan((hash >> 32) % (places_.size() / kWays) * kWays).first<kWays>();
}

std::size_t TurnStore::recall(std::string_view text, Buffer<Id>& ids) {
  const std::uint64_t hash = hash_of(text);
  for (Place& place : places_for(hash)) {
    if (place.hash != hash) continue;
    std::unique_ptr<Turn> turn(place.turn.exchange(nullptr));
    const std::size_t length = turn && turn->text == text ? turn->length : 0;
    if (length > 0) {
      ids.append(turn->ids);
      turn->was_recalled = true;
    }
    if (turn) put(place, turn.release());
    if (length > 0) return length;
  }
  return 0;
}

void TurnStore::keep(std::unique_ptr<Turn> turn) {
  if (turn->bytes() > most_bytes_) return;
  const std::uint64_t hash = hash_of(turn->text);
  const auto places = places_for(hash);
  const auto empty = std::ranges::find_if(places, [](const Place& place) { return !place.turn; });
  Place& place = empty != places.end() ? *empty : places[hand_++ % kWays];
  bytes_ += turn->bytes();
  evict();
  place.hash = hash;
  put(place, turn.release());
}

void TurnStore::put(Place& place, Turn* turn) noexcept {
  if (const std::unique_ptr<Turn> former{place.turn.exchange(turn)}) bytes_ -= former->bytes();
}

// A clock: an entry that was recalled gets one more round.
void TurnStore::evict() noexcept {
  for (std::size_t step = 0; bytes_ > most_bytes_ && step < 2 * places_.size(); ++step) {
    Place& place = places_[hand_++ % places_.size()];
    if (!place.turn) continue;
    std::unique_ptr<Turn> turn(place.turn.exchange(nullptr));
    if (!turn) continue;
    if (std::exchange(turn->was_recalled, false)) {
      put(place, turn.release());
    } else {
      bytes_ -= turn->bytes();
    }
  }
}

}  // namespace piecework
