// A growing array for the hot loops. Unlike std::vector it leaves new items unset, may be written past its
// size once room is reserved, and grows without copying when it is large.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <utility>

#include "base/bytes.hpp"

namespace piecework {

// Memory that comes straight from the system once it is large.
struct Block {
  void* data = nullptr;
  std::size_t size = 0;

  // To at least `least` bytes, keeping the content. Growing in small steps takes linear time.
  void grow(std::size_t least);
  void release() noexcept;
};

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (block_.data) block_.release();
  }

  T* data() noexcept { return static_cast<T*>(block_.data); }
  const T* data() const noexcept { return static_cast<const T*>(block_.data); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size_; }
  const T* end() const noexcept { return data() + size_; }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }
  T& back() noexcept { return data()[size_ - 1]; }
  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  std::size_t allocated_bytes() const noexcept { return block_.size; }

  // Makes room for `count` more items and returns where they go. `set_end` then takes in those written.
  T* room(std::size_t count) {
    const std::size_t needed = (size_ + count) * sizeof(T);
    if (needed > block_.size) [[unlikely]] {
      block_.grow(needed);
    }
    return end();
  }
  void set_end(const T* end) noexcept { size_ = end - data(); }

  void clear() noexcept { size_ = 0; }
  void resize(std::size_t size) {
    if (size > size_) room(size - size_);
    size_ = size;
  }
  void push_back(T item) {
    *room(1) = item;
    ++size_;
  }
  void append(std::span<const T> items) {
    if (items.empty()) return;
    std::memcpy(room(items.size()), items.data(), items.size_bytes());
    size_ += items.size();
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
  }

  Block block_;
  std::size_t size_ = 0;
};

// Room for a known number of unset items: on the stack if they are few.
template <class T, std::size_t kFew>
class Scratch {
 public:
  explicit Scratch(std::size_t count) : data_(count <= kFew ? few_ : many_.room(count)) {}
  Scratch(const Scratch&) = delete;

  T* data() noexcept { return data_; }
  T& operator[](std::size_t index) noexcept { return data_[index]; }

 private:
  T few_[kFew];
  Buffer<T> many_;
  T* data_;
};

}  // namespace piecework
