// A whole call of an accelerated tokenizer on one short text, for which Python would take longer than
// encoding.
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "chat/history.hpp"

namespace piecework::python {
namespace {

nb::object checked(PyObject* made) {
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

nb::object name(const char* text) { return checked(PyUnicode_InternFromString(text)); }

// As `object.__new__` does.
nb::object bare(nb::handle type) {
  return checked(
      PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(type.ptr()), nb::tuple().ptr(), nullptr));
}

// For options under which a row needs no layout: its columns are its ids, and others that are all 0 or all 1.
struct Sentences {
  const Encoder* encoder;
  std::vector<Id> before, after;
  std::size_t most_ids;
  nb::dict constants;  // the other columns, each as a list of its one value
  nb::object result_type, rows_type, plan;

  nb::object input_ids = name("input_ids"), data = name("data"), encodings = name("_encodings"),
             n_sequences = name("_n_sequences"), own_plan = name("_plan"), own_text = name("_text");

  // None if the text is too long.
  nb::object encode(nb::handle text) const {
    const Source source = source_of(text);
    if (source.length >= History::kLeastLength) return nb::none();
    const nb::list ids = encoder->with_ids(source, {.before = before, .after = after}, list_of);
    if (ids.size() > most_ids) return nb::none();
    nb::dict columns;
    columns[input_ids] = ids;
    for (const auto [column, one] : constants) {
      columns[column] = checked(PySequence_Repeat(one.ptr(), static_cast<Py_ssize_t>(ids.size())));
    }
    const nb::object result = bare(result_type), rows = bare(rows_type);
    nb::setattr(rows, own_plan, plan);
    nb::setattr(rows, own_text, text);
    nb::setattr(result, data, columns);
    nb::setattr(result, encodings, rows);
    nb::setattr(result, n_sequences, nb::int_(1));
    return result;
  }
};

}  // namespace

void bind_sentences(nb::module_& module) {
  nb::class_<Sentences>(module, "Sentences")
      .def(
          "__init__",
          [](Sentences* self, const Encoder& encoder, std::vector<Id> before, std::vector<Id> after,
             std::size_t most_ids, nb::typed<nb::dict, nb::str, nb::any> constants, nb::object result_type,
             nb::object rows_type, nb::object plan) {
            new (self) Sentences{&encoder, before, after, most_ids, constants, result_type, rows_type, plan};
          },
          nb::keep_alive<1, 2>())
      .def("encode", &Sentences::encode);
}

}  // namespace piecework::python
