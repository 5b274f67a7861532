#include "base/buffer.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <new>

// AddressSanitizer sees the bounds of heap memory only.
#if defined(__linux__) && !defined(PIECEWORK_SANITIZED)
#define PIECEWORK_MAPS_MEMORY
#include <sys/mman.h>
#endif

namespace piecework {

#ifdef PIECEWORK_MAPS_MEMORY
namespace {

constexpr std::size_t kHugePage = 2 << 20;

bool is_mapped(std::size_t size) noexcept { return size >= kHugePage; }

// Addresses cost nothing, so a block has room to grow where it is.
std::size_t addresses_for(std::size_t size) noexcept { return std::bit_ceil(size); }

// Huge pages need an aligned address, so map more than is asked for and trim both ends.
void* map_aligned(std::size_t size) {
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead) munmap(mapped, lead);
  munmap(start + size, kHugePage - lead);
  return start;
}

// A huge page mostly costs a tenth of its small ones. But a virtual machine may give free huge pages back to
// its host, and they then cost eight times as much. So after one that was dear, small ones serve for a while.
std::atomic<int> turns_for_small_pages = 0;

void choose_pages(Block block) noexcept {
  madvise(block.data, addresses_for(block.size), turns_for_small_pages > 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

// Gets a huge page's worth of memory in one call, where each small page would take a fault.
void populate(char* start) noexcept {
  constexpr int kPopulateWrite = 23;  // since Linux 5.14; older ones refuse it, and fault
  const auto began = std::chrono::steady_clock::now();
  madvise(start, kHugePage, kPopulateWrite);
  if (turns_for_small_pages > 0) {
    --turns_for_small_pages;
  } else if (std::chrono::steady_clock::now() - began > std::chrono::milliseconds(2)) {
    turns_for_small_pages = 64;
  }
}

void grow_mapped(Block& block, std::size_t size) {
  const Block old = block;
  if (!is_mapped(old.size) || size > addresses_for(old.size)) {
    void* const larger = map_aligned(addresses_for(size));
    if (!is_mapped(old.size) || mremap(old.data, addresses_for(old.size), addresses_for(size),
                                       MREMAP_MAYMOVE | MREMAP_FIXED, larger) == MAP_FAILED) {
      choose_pages({larger, size});
      populate(static_cast<char*>(larger));
      if (old.size) std::memcpy(larger, old.data, old.size);
      block.release();
    }
    block.data = larger;
  }
  block.size = size;
  choose_pages(block);
  // A large step may be room that is never used.
  if (size == old.size + kHugePage) populate(static_cast<char*>(block.data) + old.size);
}

}  // namespace
#endif

void Block::grow(std::size_t least) {
  const std::size_t roomy = std::max({least, size + size / 2, std::size_t{256}});
#ifdef PIECEWORK_MAPS_MEMORY
  if (is_mapped(roomy)) return grow_mapped(*this, least + -least % kHugePage);
#endif
  void* larger = std::realloc(data, roomy);
  if (!larger) throw std::bad_alloc();
  *this = {larger, roomy};
}

void Block::release() noexcept {
#ifdef PIECEWORK_MAPS_MEMORY
  if (is_mapped(size)) munmap(std::exchange(data, nullptr), addresses_for(size));
#endif
  std::free(data);
  *this = {};
}

}  // namespace piecework
