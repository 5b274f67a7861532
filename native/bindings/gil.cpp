#include "bindings/gil.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

namespace piecework::python {

void hang() noexcept {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

WithoutGil::~WithoutGil() {
  hanging_at_exit([&] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() {
  if (!is_possible()) throw std::runtime_error("The interpreter is shutting down.");
  state_ = hanging_at_exit(PyGILState_Ensure);
}

bool WithGil::is_possible() noexcept { return Py_IsInitialized() || PyGILState_GetThisThreadState(); }

}  // namespace piecework::python
