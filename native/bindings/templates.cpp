// What a chat template does at nearly every step: join texts, read fields, and account for what it makes.
//
// Each function here deals with the usual case, in which values are small and of built-in types, and leaves
// all else to Python: to the `Budget` of chat/budget.py, or to the general function that it was made with.
// They are plain C functions because the call itself is most of their cost.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

using Arguments = std::span<PyObject* const>;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kSmall = 1 << 6, kLarge = 1 << 12, kItemWeight = 16;

// The part of a `Budget` that every step reads.
struct Meter {
  std::size_t free_size;  // no value up to this size is refused
  std::size_t sweep_at;
  std::size_t spent = 0;
  Clock::time_point next_look = {};

  bool is_due() const noexcept { return Clock::now() > next_look; }
};

// For a function of Python's C interface that may run Python's code.
template <class... Arguments>
PyObject* run(PyObject* (*function)(Arguments...), std::type_identity_t<Arguments>... arguments) {
  return hanging_at_exit([&] { return function(arguments...); });
}

std::size_t length_of(PyObject* text) noexcept {
  return static_cast<std::size_t>(PyUnicode_GET_LENGTH(text));
}

Arguments items_of(PyObject* sequence) noexcept {
  return {PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

bool is_sequence(PyObject* value) noexcept { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }

// Whether `test` holds for all items of a list or tuple, or for all keys and values of a dict.
template <class Test>
bool all_inside(PyObject* value, Test&& test) {
  if (is_sequence(value)) return std::ranges::all_of(items_of(value), test);
  PyObject *key, *item;
  for (Py_ssize_t at = 0; PyDict_Next(value, &at, &key, &item);) {
    if (!test(key) || !test(item)) return false;
  }
  return true;
}

bool has_length(PyObject* value) noexcept {
  const PyTypeObject& type = *Py_TYPE(value);
  return (type.tp_as_sequence && type.tp_as_sequence->sq_length) ||
         (type.tp_as_mapping && type.tp_as_mapping->mp_length);
}

// Adds to `weight` as `weigh` in chat/budget.py does. False if the value is large, or may be.
bool weigh_small(PyObject* value, std::size_t& weight) noexcept {
  if (PyUnicode_CheckExact(value)) return (weight += length_of(value)) < kLarge;
  if (value == Py_None || PyBool_Check(value)) return true;
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    const auto number = static_cast<std::uint64_t>(PyLong_AsLongLongAndOverflow(value, &overflow));
    weight += std::bit_width(std::min(number, -number)) / 3;
    return !overflow;
  }
  if (!is_sequence(value) && !PyDict_CheckExact(value)) return !PyLong_Check(value) && !has_length(value);
  weight += kItemWeight * static_cast<std::size_t>(PyObject_Length(value));
  return weight < kLarge && all_inside(value, [&](PyObject* item) { return weigh_small(item, weight); });
}

// One call of a function. `made_with` holds the context variable with the budget, and what else `step` was
// given.
class Step {
 public:
  Step(PyObject* made_with, Arguments arguments) : made_with_(items_of(made_with)), arguments_(arguments) {}

  // value
  nb::object charged() { return charge(nb::borrow(argument(0))); }

  // item
  nb::object ticked() {
    if (meter().is_due()) call_python(budget_.attr("tick"));
    return nb::borrow(argument(0));
  }

  // value
  nb::object printed() {
    PyObject* const value = argument(0);
    return PyUnicode_CheckExact(value) ? nb::borrow(value) : charge(owned(run(PyObject_Str, value)));
  }

  // An iterable of values, which are printed.
  nb::object concatenated() {
    nb::list texts;
    std::size_t size = 0;
    const nb::iterator parts = nb::iter(argument(0));
    while (const nb::object part = nb::steal(run(PyIter_Next, parts.ptr()))) {
      const nb::object text = owned(run(PyObject_Str, part.ptr()));
      allow(size += length_of(text.ptr()));
      texts.append(text);
    }
    if (PyErr_Occurred()) throw nb::python_error();
    return join(texts);
  }

  // The terms of a sum. Made with the general function.
  nb::object added() {
    std::size_t size = 0;
    for (PyObject* term : arguments_) {
      if (!PyUnicode_CheckExact(term)) return in_general();
      size += length_of(term);
    }
    allow(size);
    const nb::object terms = owned(PyTuple_New(static_cast<Py_ssize_t>(arguments_.size())));
    for (std::size_t i = 0; i < arguments_.size(); ++i)
      PyTuple_SET_ITEM(terms.ptr(), i, Py_NewRef(arguments_[i]));
    return join(terms);
  }

  // object, name. Made with the general function, the attributes of dict, and the types whose public
  // attributes are all safe.
  nb::object attribute() {
    PyObject *const object = argument(0), *const name = argument(1);
    if (!PyUnicode_CheckExact(name) || length_of(name) == 0) return in_general();
    if (PyDict_CheckExact(object)) {
      PyObject* const item = PySet_Contains(made_with_[2], name) ? nullptr : PyDict_GetItem(object, name);
      return item ? nb::borrow(item) : in_general();
    }
    auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(object));
    if (std::ranges::count(made_with_.subspan(3), type) && PyUnicode_READ_CHAR(name, 0) != '_') {
      if (PyObject* found = run(PyObject_GetAttr, object, name)) return nb::steal(found);
      if (!PyErr_ExceptionMatches(PyExc_AttributeError)) throw nb::python_error();
      PyErr_Clear();
    }
    return in_general();
  }

  // context, name, subject, and the arguments of a method that is cheap for a str or a dict. Made with the
  // general function.
  nb::object method() {
    PyObject *const name = argument(1), *const subject = argument(2);
    const auto is_named = [&](const char* text) { return PyUnicode_CompareWithASCIIString(name, text) == 0; };
    const bool reads_dict = is_named("get") || is_named("items");  // which make nothing new
    if (!(reads_dict ? PyDict_CheckExact(subject) : PyUnicode_CheckExact(subject))) return in_general();
    nb::object result =
        owned(PyObject_VectorcallMethod(name, &arguments_[2], arguments_.size() - 2, nullptr));
    return reads_dict ? result : charge(std::move(result));
  }

 private:
  PyObject* argument(std::size_t place) const {
    if (place >= arguments_.size()) throw nb::type_error("An argument is missing.");
    return arguments_[place];
  }

  nb::object in_general() const {
    return owned(hanging_at_exit(
        [&] { return PyObject_Vectorcall(made_with_[1], arguments_.data(), arguments_.size(), nullptr); }));
  }

  // Outside a rendering this raises, which keeps Jinja from folding constants without limits.
  Meter& meter() {
    if (!budget_.is_valid()) {
      PyObject* found = nullptr;
      if (PyContextVar_Get(made_with_[0], nullptr, &found) < 0) throw nb::python_error();
      if (!found) throw nb::value_error("No template is being rendered.");
      budget_ = nb::steal(found);
    }
    return *nb::inst_ptr<Meter>(budget_);
  }

  void allow(std::size_t size) {
    if (size > meter().free_size) call_python(budget_.attr("allow"), size);
  }

  nb::object charge(nb::object value) {
    Meter& own = meter();
    std::size_t weight = 0;
    if (!weigh_small(value.ptr(), weight) || own.spent + weight > own.sweep_at || own.is_due()) {
      return call_python(budget_.attr("charged"), value);
    }
    own.spent += weight > kSmall ? weight : 0;
    return value;
  }

  nb::object join(nb::handle texts) {
    return charge(owned(PyUnicode_Join(owned(PyUnicode_New(0, 0)).ptr(), texts.ptr())));
  }

  const Arguments made_with_, arguments_;
  nb::object budget_;
};

template <nb::object (Step::*kRun)()>
PyObject* call(PyObject* made_with, PyObject* const* arguments, Py_ssize_t count) noexcept {
  try {
    return (Step(made_with, {arguments, static_cast<std::size_t>(count)}).*kRun)().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (...) {
    hang();
  }
  return nullptr;
}

template <nb::object (Step::*kRun)()>
PyMethodDef definition(const char* name) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call<kRun>)), METH_FASTCALL,
          nullptr};
}

nb::object make_step(std::string_view name, const nb::args& made_with) {
  static PyMethodDef definitions[] = {
      definition<&Step::added>("added"),     definition<&Step::attribute>("attribute"),
      definition<&Step::charged>("charged"), definition<&Step::concatenated>("concatenated"),
      definition<&Step::method>("method"),   definition<&Step::printed>("printed"),
      definition<&Step::ticked>("ticked"),
  };
  const auto found = std::ranges::find(definitions, name, &PyMethodDef::ml_name);
  if (found == std::end(definitions)) throw nb::key_error();
  return owned(PyCFunction_New(found, made_with.ptr()));
}

// Turns nesting that is too deep into a RecursionError.
struct Nested {
  Nested() {
    if (Py_EnterRecursiveCall(" in a conversation")) throw nb::python_error();
  }
  ~Nested() { Py_LeaveRecursiveCall(); }
};

bool is_scalar(PyObject* value) noexcept {
  return PyUnicode_CheckExact(value) || value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
         PyFloat_CheckExact(value);
}

// `convert` may run any code, so it is only ever given the items of a copy.
nb::object plain_copy(nb::handle value, nb::handle convert) {
  if (is_scalar(value.ptr())) return nb::borrow(value);
  const Nested nested;
  if (PyList_CheckExact(value.ptr())) {
    nb::list copy(owned(PyList_GetSlice(value.ptr(), 0, PY_SSIZE_T_MAX)));
    for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = plain_copy(nb::object(copy[i]), convert);
    return copy;
  }
  if (!PyDict_CheckExact(value.ptr())) return call_python(convert, value);
  const nb::object copy = owned(PyDict_Copy(value.ptr()));
  PyObject *key, *item;
  for (Py_ssize_t at = 0; PyDict_Next(copy.ptr(), &at, &key, &item);) {
    if (!is_scalar(key)) return call_python(convert, value);
    if (!is_scalar(item)) copy[key] = plain_copy(item, convert);
  }
  return copy;
}

bool holds_any(nb::handle value, const nb::typed<nb::tuple, nb::str, nb::ellipsis>& texts) {
  if (PyUnicode_CheckExact(value.ptr())) {
    return std::ranges::any_of(items_of(texts.ptr()), [&](PyObject* text) {
      const int found = PyUnicode_Contains(value.ptr(), text);
      if (found < 0) throw nb::python_error();
      return found;
    });
  }
  if (!is_sequence(value.ptr()) && !PyDict_CheckExact(value.ptr())) return false;
  const Nested nested;
  return !all_inside(value.ptr(), [&](PyObject* item) { return !holds_any(item, texts); });
}

// Calls `use` with the units of a str, in their own width.
template <class Use>
bool with_units(Source text, Use&& use) {
  return text.unit_size() == 1   ? use(text.units<std::uint8_t>())
         : text.unit_size() == 2 ? use(text.units<std::uint16_t>())
                                 : use(text.units<std::uint32_t>());
}

std::optional<std::vector<std::size_t>> masked_places(nb::handle text, nb::handle masked,
                                                      const std::vector<std::uint32_t>& signs,
                                                      std::uint32_t first_mask) {
  constexpr std::size_t kBlock = 64;  // compared without a branch, which compilers turn into vector code
  const Source plain = source_of(text), hidden = source_of(masked);
  std::vector<std::size_t> places;
  const auto compare = [&](const auto* shown, const auto* masks) {
    for (std::size_t begin = 0; begin < plain.length; begin += kBlock) {
      const std::size_t end = std::min(begin + kBlock, plain.length);
      std::uint32_t difference = 0;
      for (std::size_t at = begin; at < end; ++at) difference |= shown[at] ^ masks[at];
      for (std::size_t at = begin; difference && at < end; ++at) {
        if (shown[at] == masks[at]) continue;
        const std::uint32_t sign = masks[at] - first_mask;
        if (sign >= signs.size() || signs[sign] != shown[at]) return false;
        places.push_back(at);
      }
    }
    return true;
  };
  const bool agree = plain.length == hidden.length && with_units(plain, [&](const auto* shown) {
                       return with_units(hidden, [&](const auto* masks) { return compare(shown, masks); });
                     });
  return agree ? std::optional(std::move(places)) : std::nullopt;
}

}  // namespace

void bind_templates(nb::module_& module) {
  const auto look_in = [](Meter& self, double seconds) {
    self.next_look =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  };
  nb::class_<Meter> meter(module, "Meter");
  meter
      .def("__init__",
           [=](Meter* self, std::size_t free_size, double first_look) {
             look_in(*new (self) Meter{free_size, free_size}, first_look);
           })
      .def_rw("spent", &Meter::spent)
      .def_rw("sweep_at", &Meter::sweep_at)
      .def_prop_ro("is_due", &Meter::is_due)
      .def("look_in", look_in);
  meter.attr("SMALL") = kSmall;
  meter.attr("LARGE") = kLarge;
  meter.attr("ITEM_WEIGHT") = kItemWeight;
  module.def(
      "template_step", make_step,
      nb::sig(
          "def template_step(name: str, /, *made_with: object) -> collections.abc.Callable[..., typing.Any]"),
      "Return a function of `Step`. It is made with a context variable that holds a `Meter`, and more.");
  module.def("plain_copy", plain_copy, "value"_a.none(), "convert"_a,
             nb::sig("def plain_copy(value: object, convert: object) -> typing.Any"),
             "Copy lists and dicts of scalars, however deep, with `convert(item)` for anything else.");
  module.def(
      "masked_places", masked_places,
      "Return where the second text has a mask for the first one's sign, or None if they differ otherwise.");
  module.def("holds_any", holds_any, "value"_a.none(), "texts"_a,
             "Say whether a str in plain data, however deep, has one of `texts` in it.");
}

}  // namespace piecework::python
