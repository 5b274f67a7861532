// What the binding files share: Python's strings, integers and buffers as the engine wants them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "base/parallel.hpp"
#include "base/tables.hpp"
#include "bindings/gil.hpp"
#include "bindings/ints.hpp"
#include "text/source.hpp"

namespace piecework::python {

namespace nb = nanobind;
using namespace nb::literals;

using Strings = nb::typed<nb::sequence, nb::str>;

// Passes on the result of a function of Python's C interface, or throws its error.
inline PyObject* checked(PyObject* made) {
  if (!made) throw nb::python_error();
  return made;
}

inline nb::object owned(PyObject* made) { return nb::steal(checked(made)); }

// Reads a str in place; the caller keeps it alive. Any other type is an error.
Source source_of(nb::handle text);

// A str as UTF-8 (surrogates included), or the content of a bytes.
std::string bytes_of(nb::handle text);

inline std::vector<std::string> all_bytes_of(const Strings& texts) {
  std::vector<std::string> bytes;
  for (const nb::handle text : texts) bytes.push_back(bytes_of(text));
  return bytes;
}

// The reverse of `bytes_of` for a str.
nb::str str_of(std::string_view utf8);

// Holds on to any object with the buffer protocol.
Tables tables_of(nb::handle buffer);

inline nb::bytes to_bytes(const TableWriter& writer) {
  return nb::bytes(writer.bytes().data(), writer.bytes().size());
}

// Iterating may run Python's code.
inline nb::list listed(nb::handle items) {
  return hanging_at_exit([&] { return nb::list(items); });
}

// A list or a tuple whose items may be read in place until Python's code next runs. Without a GIL another
// thread can change a list at any moment, so it is copied.
inline nb::object held_still(nb::handle sequence) {
  return kHasGil || !PyList_Check(sequence.ptr()) ? nb::borrow(sequence) : nb::tuple(sequence);
}

// Many texts, kept alive and readable without the GIL.
struct Texts {
  // From any iterable of str.
  explicit Texts(nb::handle strings);
  // From an Arrow string column: text i is data[offsets[i]:offsets[i + 1]].
  Texts(nb::handle data, std::span<const std::int64_t> offsets);

  std::vector<Source> sources;
  std::size_t length = 0;  // of all together, in their own units

 private:
  nb::object strings_;
  Tables data_;
};

// Releases the GIL and watches for Ctrl-C, if the work is large enough to pay for the hand-over.
class LongWork {
 public:
  explicit LongWork(std::size_t size = kLeastSize);

 private:
  static constexpr std::size_t kLeastSize = 4096;

  std::optional<WithoutGil> released_;
  std::optional<InterruptScope> interrupts_;
};

// The tables that `build(writer)` writes.
template <class Build>
nb::bytes compiled(Build&& build) {
  TableWriter writer;
  {
    const LongWork work;
    build(writer);
  }
  return to_bytes(writer);
}

void bind_decoding(nb::module_& module);
void bind_encoding(nb::module_& module);
void bind_gguf(nb::module_& module);
void bind_history(nb::module_& module);
void bind_jieba(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_models(nb::module_& module);
void bind_reading(nb::module_& module);
void bind_sentencepiece(nb::module_& module);
void bind_sentences(nb::module_& module);
void bind_splitting(nb::module_& module);
void bind_stages(nb::module_& module);
void bind_stepping(nb::module_& module);
void bind_stopping(nb::module_& module);
void bind_templates(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace piecework::python
