#include "bindings/ints.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

// These stay the interpreter's own, since careless code compares them with `is`.
constexpr std::uint32_t kSmallInts = 257;
PyObject* small_ints[std::bit_ceil(kSmallInts)];

// Ints are made a page at a time, when first asked for.
constexpr std::uint32_t kBlock = 128;
std::atomic<bool> is_made[kSharedInts / kBlock];
nb::ft_mutex making;

PyObject* new_int(Id id) { return checked(PyLong_FromLong(id)); }

// Each is the body of an ordinary int under the header of a small one, whose count never falls to zero.
PIECEWORK_NO_INLINE void make_block(std::uint32_t block) {
  const nb::ft_lock_guard lock(making);
  if (is_made[block]) return;
  PyObject* const lasting = new_int(1);
  for (std::uint32_t id = block * kBlock; id < (block + 1) * kBlock; ++id) {
    nb::object number = nb::steal(new_int(static_cast<Id>(id)));
    std::memcpy(&shared_ints[id], number.ptr(), PyLong_Type.tp_basicsize + PyLong_Type.tp_itemsize);
    std::memcpy(&shared_ints[id], lasting, sizeof(PyObject));
    if (id < kSmallInts) small_ints[id] = number.release().ptr();
  }
  is_made[block] = true;
}

}  // namespace

SharedInt shared_ints[kSharedInts];

PyObject* int_of(Id id) {
  const auto index = static_cast<std::uint32_t>(id);
  if (index >= kSharedInts) [[unlikely]] {
    return new_int(id);
  }
  if (!is_made[index / kBlock].load(std::memory_order_acquire)) [[unlikely]] {
    make_block(index / kBlock);
  }
  // Chosen by an index, since a branch would often guess wrong.
  PyObject* const both[] = {reinterpret_cast<PyObject*>(&shared_ints[index]),
                            small_ints[index % std::size(small_ints)]};
  return Py_NewRef(both[index < kSmallInts]);
}

nb::typed<nb::list, int> list_of(std::span<const Id> ids) {
  for (const Id id : ids.first(std::min<std::size_t>(ids.size(), 64))) {
    prefetch(&shared_ints[id & (kSharedInts - 1)]);
  }
  auto list = nb::steal<nb::list>(checked(PyList_New(static_cast<Py_ssize_t>(ids.size()))));
  for (std::size_t i = 0; i < ids.size(); ++i) PyList_SET_ITEM(list.ptr(), i, int_of(ids[i]));
  return list;
}

}  // namespace piecework::python
