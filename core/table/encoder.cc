#include "core/table/encoder.h"

#include <cmath>

#include "core/base/vectorize.h"

namespace somkit {
namespace {

// Leaves room in a float for the difference of two values.
constexpr float kLargest = 1.5e38F;

// Returns whether every value was finite and stays within kLargest, or was a gap.
SOMKIT_VECTORIZED bool Scale(const double* __restrict values, int64_t rows, int64_t width,
                             const double* __restrict centers, const double* __restrict factors,
                             float* __restrict out) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t f = 0; f < width; ++f) {
      out[i * width + f] = static_cast<float>((values[i * width + f] - centers[f]) * factors[f]);
    }
  }
  int faults = 0;
  for (int64_t i = 0; i < rows * width; ++i) {
    faults |=
        static_cast<int>(std::abs(out[i]) > kLargest) | static_cast<int>(std::isinf(values[i]));
  }
  return faults == 0;
}

double Factor(const v1::Feature& feature) { return feature.scale() > 0 ? 1 / feature.scale() : 0; }

}  // namespace

Encoder::Encoder(const v1::Schema& schema) : schema_(schema), reader_(schema) {
  for (int f = 0; f < width(); ++f) {
    const v1::Feature& feature = schema.features(f);
    const bool continues = !feature.category().empty() && f > 0 &&
                           !sources_.back().categories.empty() && names_.back() == feature.column();
    if (!continues) {
      sources_.push_back({.first = f});
      names_.push_back(feature.column());
    }
    ++sources_.back().count;
    if (feature.category().empty()) {
      numeric_.push_back(f);
      centers_.push_back(feature.center());
      factors_.push_back(Factor(feature));
    } else {
      sources_.back().categories[feature.category()] = f;
    }
  }
}

StatusOr<std::vector<int>> Encoder::Bind(const TableView& table) const {
  if (table.named() && (!schema_.positional() || table.Find(std::span(names_).first(1)).ok())) {
    return table.Find(names_);
  }
  // Keys, labels and the like, which a file's format tells apart, count only in the whole width.
  std::vector<int> given;
  for (int column = 0; column < table.width(); ++column) {
    const bool auxiliary = table.Column(column) != nullptr && table.Column(column)->auxiliary();
    if (!auxiliary || table.width() == schema_.table_width()) given.push_back(column);
  }
  const bool whole = std::ssize(given) == schema_.table_width();
  if (!whole && given.size() != sources_.size()) {
    const std::string or_whole = schema_.table_width() == std::ssize(sources_)
                                     ? ""
                                     : Cat(", or ", schema_.table_width(), " as in training");
    return Invalid("the rows have ", given.size(), " columns, but the model needs ",
                   sources_.size(), " (", QuotedList(names_), ")", or_whole);
  }
  std::vector<int> binding(sources_.size());
  for (size_t i = 0; i < sources_.size(); ++i)
    binding[i] = given[whole ? schema_.features(sources_[i].first).position() : i];
  return binding;
}

Status Encoder::EncodeNumbers(const TableView& table, std::span<const int> columns, int64_t begin,
                              int64_t end, float* out) const {
  for (const int column : columns) {
    for (int64_t row = begin; row < end && table.HasStrings(column); ++row) {
      if (reader_.IsWord(table, row, column)) return NotANumber(table, row, column);
    }
  }
  const int64_t count = std::ssize(columns);
  const int64_t block = std::min(end - begin, RowsPerRead(count));
  Buffer<double> values(block * count);
  for (int64_t row = begin; row < end; row += block, out += block * count) {
    const int64_t rows = std::min(block, end - row);
    reader_.Read(table, row, row + rows, columns, values.data());
    if (Scale(values.data(), rows, count, centers_.data(), factors_.data(), out)) continue;
    int64_t i = 0;
    while (!(std::abs(out[i]) > kLargest) && !std::isinf(values[i])) ++i;
    return TooExtreme(table, row + i / count, columns[i % count]);
  }
  return OkStatus();
}

Status Encoder::Encode(const TableView& table, std::span<const int> binding, int64_t begin,
                       int64_t end, float* out) const {
  const auto features = [&](int64_t row) {
    return std::span(out + (row - begin) * width(), width());
  };
  if (std::ssize(numeric_) == width()) {
    RETURN_IF_ERROR(EncodeNumbers(table, binding, begin, end, out));
  } else {
    std::vector<int> numeric_columns;
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Source& source = sources_[i];
      if (source.categories.empty()) numeric_columns.push_back(binding[i]);
      for (int64_t row = begin; row < end && !source.categories.empty(); ++row) {
        const auto found = source.categories.find(reader_.Category(table, row, binding[i]));
        const bool known = found != source.categories.end();
        std::ranges::fill(features(row).subspan(source.first, source.count), known ? 0 : kGap);
        if (known) features(row)[found->second] = 1;
      }
    }
    Matrix numbers(end - begin, std::ssize(numeric_));
    RETURN_IF_ERROR(EncodeNumbers(table, numeric_columns, begin, end, numbers.data()));
    for (int64_t row = begin; row < end; ++row) {
      for (size_t j = 0; j < numeric_.size(); ++j)
        features(row)[numeric_[j]] = numbers[row - begin][j];
    }
  }
  for (int64_t row = begin; row < end && schema_.unit_length(); ++row) {
    // A row of zeros has no direction, so it counts as having no value.
    if (!Normalize(features(row))) std::ranges::fill(features(row), kGap);
  }
  return OkStatus();
}

float Encoder::Scaled(int feature, double raw) const {
  const v1::Feature& own = schema_.features(feature);
  const bool transformed = schema_.asinh() != 0 && own.category().empty();
  const double value = transformed ? std::asinh(raw / schema_.asinh()) : raw;
  return static_cast<float>((value - own.center()) * Factor(own));
}

double Encoder::Raw(int feature, double scaled) const {
  const v1::Feature& own = schema_.features(feature);
  const double value = scaled * own.scale() + own.center();
  return own.category().empty() ? reader_.Untransformed(value) : value;
}

bool Normalize(std::span<float> vector) {
  double squared = 0;
  for (const double value : vector) squared += std::isnan(value) ? 0 : value * value;
  if (squared == 0) return false;
  const double factor = 1 / std::sqrt(squared);
  for (float& value : vector) value = static_cast<float>(value * factor);
  return true;
}

}  // namespace somkit
