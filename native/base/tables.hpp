// Compiled tables: a sequence of flat arrays without pointers, so that they can be mapped from disk.
//
// A structure has a static `build(..., TableWriter&)` and a constructor from a `TableReader` that reads
// the same arrays in the same order. The reader checks where arrays lie, not what they hold: content is
// guarded by the cache's checksum.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "base/buffer.hpp"
#include "base/error.hpp"

namespace piecework {

inline constexpr std::size_t kTableAlignment = 64;

// Bytes, and whatever keeps them alive.
struct Tables {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

class TableWriter {
 public:
  TableWriter() = default;
  TableWriter(const TableWriter& other) { bytes_.append(other.bytes_); }

  template <class Array>
  void array(const Array& items) {
    static_assert(std::is_trivially_copyable_v<typename Array::value_type>);
    const std::uint64_t size = items.size() * sizeof(typename Array::value_type);
    append_aligned(&size, sizeof size);
    append_aligned(items.data(), size);
  }

  template <class T>
  void value(const T& item) {
    array(std::span(&item, 1));
  }

  std::string_view bytes() const noexcept { return {bytes_.data(), bytes_.size()}; }

  // The tables written so far, for a structure that is not worth caching.
  Tables finish() && {
    const auto owner = std::make_shared<const Buffer<char>>(std::move(bytes_));
    return {{owner->data(), owner->size()}, owner};
  }

 private:
  void append_aligned(const void* data, std::size_t size) {
    constexpr char kZeros[kTableAlignment] = {};
    bytes_.append({static_cast<const char*>(data), size});
    bytes_.append({kZeros, -size % kTableAlignment});
  }

  Buffer<char> bytes_;
};

// Keep the reader for as long as the arrays that it handed out.
class TableReader {
 public:
  explicit TableReader(Tables tables) : rest_(tables.bytes), owner_(std::move(tables.owner)) {
    if (reinterpret_cast<std::uintptr_t>(rest_.data()) % alignof(std::uint64_t)) refuse();
  }

  template <class T>
  std::span<const T> array() {
    const auto size = load<std::uint64_t>(take(sizeof(std::uint64_t)));
    if (size % sizeof(T)) refuse();
    return {reinterpret_cast<const T*>(take(size)), static_cast<std::size_t>(size / sizeof(T))};
  }

  template <class T>
  T value() {
    const auto items = array<T>();
    if (items.size() != 1) refuse();
    return items[0];
  }

 private:
  [[noreturn]] static void refuse() { throw Error(Error::kFileFormat, "The compiled tables are damaged."); }

  const char* take(std::uint64_t size) {
    const std::uint64_t padded = size + -size % kTableAlignment;
    if (size > rest_.size() || padded > rest_.size()) refuse();
    const char* start = rest_.data();
    rest_.remove_prefix(padded);
    return start;
  }

  std::string_view rest_;
  std::shared_ptr<const void> owner_;
};

}  // namespace piecework
