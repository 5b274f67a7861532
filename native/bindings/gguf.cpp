// GGUF's arrays of strings, each after its size in 64 bits. Only a walk finds the end of one.
#include <nanobind/stl/optional.h>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

// Where `count` strings that start at `at` end, if they end within the buffer.
std::optional<std::size_t> skip_strings(nb::handle buffer, std::size_t at, std::uint64_t count) {
  const Tables data = tables_of(buffer);
  const std::size_t end = data.bytes.size();
  for (; count > 0; --count) {
    if (at > end || end - at < sizeof(std::uint64_t)) return std::nullopt;
    const auto size = load<std::uint64_t>(&data.bytes[at]);
    at += sizeof size;
    if (size > end - at) return std::nullopt;
    at += size;
  }
  return at;
}

}  // namespace

void bind_gguf(nb::module_& module) { module.def("skip_gguf_strings", skip_strings); }

}  // namespace piecework::python
