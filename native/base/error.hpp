// The one exception that native code throws on purpose. The bindings raise the Python error of its kind.
#pragma once

#include <stdexcept>
#include <string>

namespace piecework {

class Error : public std::runtime_error {
 public:
  enum Kind { kFileFormat, kInputType, kLimit, kUnsupported, kUsage };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}

  Kind kind;
};

}  // namespace piecework
