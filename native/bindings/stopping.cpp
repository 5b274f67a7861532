// Only the main thread hears Ctrl-C. This passes it on to native work in Python's other threads.
#include <atomic>

#include "bindings/python.hpp"

namespace piecework::python {
namespace {

struct Stop {
  std::atomic<bool> is_set = false;

  nb::object run(const nb::callable& work) const {
    const InterruptScope scope([&] {
      if (!is_set) return;
      const WithGil gil;
      PyErr_SetNone(PyExc_KeyboardInterrupt);  // which no handler takes for a fault of the input
      throw nb::python_error();
    });
    return call_python(work);
  }
};

}  // namespace

void bind_stopping(nb::module_& module) {
  module.def("poll_interrupt", poll_interrupt,
             "Let a `Stop` that runs this thread's work end a wait in Python.");
  nb::class_<Stop>(module, "Stop")
      .def(nb::init<>())
      .def("set", [](Stop& self) { self.is_set = true; })
      .def("is_set", [](const Stop& self) { return self.is_set.load(); })
      .def("run", &Stop::run,
           nb::sig("def run(self, work: collections.abc.Callable[[], typing.Any], /) -> typing.Any"),
           "Return `work()`. Once this is set, its native calls raise KeyboardInterrupt.");
}

}  // namespace piecework::python
