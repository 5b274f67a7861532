#include "bindings/python.hpp"

namespace piecework::python {

void bind_training(nb::module_&) {}

}  // namespace piecework::python
