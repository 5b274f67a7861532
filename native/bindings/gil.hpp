// Giving up the GIL and taking it back, in a thread that may outlive the interpreter.
//
// Before 3.14, Python ends a daemon thread that asks for the GIL at exit with `pthread_exit`. glibc then
// unwinds its stack, which aborts in a destructor and frees Python's objects without the GIL. So such a
// thread is made to hang instead, as 3.14 does.
//
// A free-threaded Python has no GIL. There, an object that can change is locked for each call (`lock_self`),
// and that lock too is given up for long work.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>

namespace piecework::python {

#ifdef Py_GIL_DISABLED
inline constexpr bool kHasGil = false;
#else
inline constexpr bool kHasGil = true;
#endif

[[noreturn]] void hang() noexcept;

// Returns `step()`, which may ask for the GIL, as any code in Python does. It must own no object of Python's.
template <class Step>
decltype(auto) hanging_at_exit(Step&& step) {
  try {
    return step();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    hang();
  }
}

template <class... Arguments>
nanobind::object call_python(nanobind::handle function, const Arguments&... arguments) {
  return hanging_at_exit([&] { return function(arguments...); });
}

// Use these two, and not nanobind's.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

  // False in a thread that Python does not know, once the interpreter is closing.
  static bool is_possible() noexcept;

 private:
  PyGILState_STATE state_;
};

}  // namespace piecework::python
