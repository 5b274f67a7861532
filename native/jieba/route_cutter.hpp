// jieba with the HMM off, as a stage of a model's pipeline.
#pragma once

#include "jieba/route.hpp"
#include "pipeline/cutter.hpp"

namespace piecework::jieba {

class RouteCutter final : public Cutter {
 public:
  RouteCutter(std::shared_ptr<const Dialect> dialect, double log_total)
      : dialect_(std::move(dialect)), log_total_(log_total) {}

  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  std::size_t end_of_stretch(std::string_view text, std::size_t begin) const noexcept;

  std::shared_ptr<const Dialect> dialect_;
  double log_total_;
};

}  // namespace piecework::jieba
