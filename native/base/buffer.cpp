#include "base/buffer.hpp"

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

// Huge pages need an aligned address, so map more than is asked for and trim both ends.
void* map_aligned(std::size_t size) {
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead) munmap(mapped, lead);
  munmap(start + size, kHugePage - lead);
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

}  // namespace
#endif

void Block::grow(std::size_t least) {
  least = std::max<std::size_t>(least, 256);
#ifdef PIECEWORK_MAPS_MEMORY
  if (is_mapped(least)) {
    least += -least % kHugePage;
    void* larger = map_aligned(least);
    if (!is_mapped(size) || mremap(data, size, least, MREMAP_MAYMOVE | MREMAP_FIXED, larger) == MAP_FAILED) {
      if (size) std::memcpy(larger, data, size);
      release();
    }
    *this = {larger, least};
    return;
  }
#endif
  void* larger = std::realloc(data, least);
  if (!larger) throw std::bad_alloc();
  *this = {larger, least};
}

void Block::release() noexcept {
#ifdef PIECEWORK_MAPS_MEMORY
  if (is_mapped(size)) munmap(std::exchange(data, nullptr), size);
#endif
  std::free(data);
  *this = {};
}

}  // namespace piecework
