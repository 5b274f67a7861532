// The int objects of ids. They lie side by side and are never freed, as CPython's own small ints do. So an id
// gives its int's address with no load, the reverse holds too, and frequent ids share cache lines.
#pragma once

#include <nanobind/nanobind.h>

#include <span>

#include "base/bytes.hpp"

namespace piecework::python {

namespace nb = nanobind;

struct alignas(16) SharedInt {
  PyLongObject object;
};

inline constexpr std::size_t kSharedInts = 1 << 19;
extern SharedInt shared_ints[kSharedInts];

// `kSharedInts` or more for any other object.
inline std::size_t value_if_shared(const PyObject* object) noexcept {
  return (reinterpret_cast<std::uintptr_t>(object) - reinterpret_cast<std::uintptr_t>(shared_ints)) /
         sizeof(SharedInt);
}

// A new reference.
PyObject* int_of(Id id);

nb::typed<nb::list, int> list_of(std::span<const Id> ids);

}  // namespace piecework::python
