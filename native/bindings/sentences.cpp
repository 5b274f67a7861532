// Whole calls on one short text, for which Python would take a good part of the time.
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include "bindings/python.hpp"
#include "chat/history.hpp"

namespace piecework::python {
namespace {

// Kept for good.
nb::handle name(const char* text) { return owned(PyUnicode_InternFromString(text)).release(); }

bool is_sentence(nb::handle text) {
  return PyUnicode_CheckExact(text.ptr()) && source_of(text).length < History::kLeastLength;
}

// An encoder, with the ids that its template puts around a text.
struct SentenceEncoder {
  const Encoder* encoder;
  std::vector<Id> before, after;

  nb::typed<nb::list, int> encode(nb::handle text, bool add_special_tokens) const {
    EncodeOptions options;
    if (add_special_tokens) options.before = before, options.after = after;
    return encoder->with_ids(source_of(text), options, list_of);
  }
};

// A method that wraps `Tokenizer.encode`. A call on a sentence goes straight to the `SentenceEncoder` that
// the wrapped function has left in the tokenizer's state. Any other call goes to that function.
struct Shortcut {
  PyObject base;
  vectorcallfunc call;
  PyObject *long_way, *attributes, *weak_references;

  static inline nb::handle state, encoders, splits, adds;

  // Null if the call must take the long way.
  static nb::object encode(PyObject* const* arguments, std::size_t count, PyObject* keywords) {
    if (count != 2 || !is_sentence(arguments[1])) return {};
    // The text is often far in memory, and can arrive while the encoder is looked up.
    for (const int offset : {64, 128, 192}) prefetch(reinterpret_cast<char*>(arguments[1]) + offset);
    if (keywords && (PyTuple_GET_SIZE(keywords) != 1 || PyTuple_GET_ITEM(keywords, 0) != adds.ptr() ||
                     !PyBool_Check(arguments[2]))) {
      return {};
    }
    const nb::object by_split = nb::getattr(nb::getattr(arguments[0], state), encoders),
                     split = nb::getattr(arguments[0], splits);
    // An entry lives as long as its dict.
    PyObject* const found = PyBool_Check(split.ptr()) ? PyDict_GetItem(by_split.ptr(), split.ptr()) : nullptr;
    if (!found) return {};
    return nb::inst_ptr<SentenceEncoder>(found)->encode(arguments[1], !keywords || arguments[2] == Py_True);
  }

  static PyObject* vectorcall(PyObject* self, PyObject* const* arguments, std::size_t flagged_count,
                              PyObject* keywords) {
    try {
      if (nb::object ids = encode(arguments, PyVectorcall_NARGS(flagged_count), keywords)) {
        return ids.release().ptr();
      }
    } catch (nb::python_error& error) {
      error.restore();
      return nullptr;
    } catch (const std::exception&) {  // The long way meets it again, and raises it as Python's.
    }
    return PyObject_Vectorcall(reinterpret_cast<Shortcut*>(self)->long_way, arguments, flagged_count,
                               keywords);
  }

  static PyObject* bind(PyObject* self, PyObject* tokenizer, PyObject*) {
    return tokenizer ? PyMethod_New(self, tokenizer) : Py_NewRef(self);
  }

  // By its name, as a function is.
  static PyObject* reduce(PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); }

  // The result is never freed.
  static nb::object wrap(nb::object function) {
    state = name("_state"), encoders = name("sentence_encoders");
    splits = name("split_special_tokens"), adds = name("add_special_tokens");
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
        {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, attributes), READONLY, nullptr},
        {"__weaklistoffset__", T_PYSSIZET, offsetof(Shortcut, weak_references), READONLY, nullptr},
        {}};
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
    static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
    PyType_Slot slots[] = {{Py_tp_members, members},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, properties},
                           {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                           {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                           {}};
    PyType_Spec spec = {"piecework._native.Shortcut", sizeof(Shortcut), 0,
                        Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                            Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        slots};
    const nb::object type = owned(PyType_FromSpec(&spec));
    const nb::object made = owned(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    auto* const shortcut = reinterpret_cast<Shortcut*>(made.inc_ref().ptr());
    shortcut->call = vectorcall;
    shortcut->long_way = function.release().ptr();
    return made;
  }
};

// As `object.__new__` does.
nb::object bare(nb::handle type) {
  return owned(
      PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(type.ptr()), nb::tuple().ptr(), nullptr));
}

// The call of an accelerated tokenizer, for options under which a row needs no layout: its columns are its
// ids, and others that are all 0 or all 1.
struct Sentences {
  SentenceEncoder encoder;
  std::size_t most_ids;
  nb::dict constants;  // the other columns, each as a list of its one value
  nb::object result_type, rows_type, plan;

  nb::handle input_ids = name("input_ids"), data = name("data"), encodings = name("_encodings"),
             n_sequences = name("_n_sequences"), own_plan = name("_plan"), own_text = name("_text");

  // None if the text is too long.
  nb::object encode(nb::handle text) const {
    if (!is_sentence(text)) return nb::none();
    const nb::list ids = encoder.encode(text, true);
    if (ids.size() > most_ids) return nb::none();
    nb::dict columns;
    columns[input_ids] = ids;
    for (const auto [column, one] : constants) {
      columns[column] = owned(PySequence_Repeat(one.ptr(), static_cast<Py_ssize_t>(ids.size())));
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
  module.def("with_shortcut", Shortcut::wrap);
  nb::class_<SentenceEncoder>(module, "SentenceEncoder")
      .def(nb::init<const Encoder*, std::vector<Id>, std::vector<Id>>(), nb::keep_alive<1, 2>())
      .def("encode", &SentenceEncoder::encode);
  nb::class_<Sentences>(module, "Sentences")
      .def(nb::init<SentenceEncoder, std::size_t, nb::typed<nb::dict, nb::str, nb::any>, nb::object,
                    nb::object, nb::object>(),
           nb::keep_alive<1, 2>())
      .def("encode", &Sentences::encode);
}

}  // namespace piecework::python
