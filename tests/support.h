// What the C++ tests share.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <hwy/targets.h>
#include <tbb/global_control.h>

#include <vector>

#include "core/base/random.h"
#include "core/base/run.h"

#define ASSERT_OK(expression) ASSERT_EQ(::somkit::StatusPart(expression), ::absl::OkStatus())

namespace somkit {

inline Status StatusPart(const Status& status) { return status; }
template <typename T>
Status StatusPart(const StatusOr<T>& result) {
  return result.status();
}

// The value, or else an exception, which fails the test.
template <typename T>
T Must(StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline Matrix MatrixOf(const std::vector<std::vector<float>>& rows) {
  Matrix matrix(std::ssize(rows), std::ssize(rows[0]));
  for (int64_t i = 0; i < matrix.rows(); ++i) std::ranges::copy(rows[i], matrix[i].begin());
  return matrix;
}

inline std::vector<float> ValuesOf(const Matrix& matrix) {
  return {matrix.values().begin(), matrix.values().end()};
}

// Rows near a curved sheet, which bounds can prune, plus `noise`.
inline Matrix CurvedRows(int64_t rows, int64_t width, double noise, uint64_t seed) {
  Random random(seed);
  std::normal_distribution<double> normal;
  Matrix matrix(rows, width);
  for (int64_t i = 0; i < rows; ++i) {
    const double u = 3 * Uniform(random);
    const double v = 2 * Uniform(random);
    for (int f = 0; f < width; ++f) {
      matrix[i][f] = static_cast<float>(std::sin(u * (1 + f % 3) + f) +
                                        std::cos(v * (1 + f % 2) - 2 * f) + noise * normal(random));
    }
  }
  return matrix;
}

// Runs `test` on each vector instruction set that this machine has.
template <typename Test>
void OnEveryTarget(Test test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Runs `work` on so many threads, even if the machine has fewer cores.
template <typename Work>
void OnThreads(int threads, Work work) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  WithThreads(threads, work);
}

}  // namespace somkit
