// The loop that every online method shares.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "core/base/random.h"
#include "core/base/run.h"
#include "core/table/rows.h"

namespace somkit {

struct Visit {
  int64_t row;
  float weight;  // Relative to the mean weight, and never 0.
  int64_t step;  // Counted over all epochs.
  int64_t steps;

  double done() const { return static_cast<double>(step) / static_cast<double>(steps); }
};

// Calls `visit`, which returns that row's loss, for every row of each epoch, in a fresh seeded
// order. Reports progress and stops promptly; `work` is about the operations in one call. Returns
// the mean loss of each epoch or, if there are very many, of each run of epochs.
template <typename Visitor>
StatusOr<std::vector<double>> VisitShuffled(const Rows& rows, int epochs, uint64_t seed,
                                            int64_t work, const RunContext& run, Visitor visit) {
  constexpr int64_t kAhead = 4;
  RETURN_IF_ERROR(run.Fits(8.0 * static_cast<double>(rows.size()), "shuffling the rows"));
  const double total = std::accumulate(rows.weights.begin(), rows.weights.end(), 0.0);
  const double relative = rows.weights.empty() ? 1 : static_cast<double>(rows.size()) / total;
  const int64_t steps = rows.size() * epochs;
  const int64_t report_every = CeilDiv(int64_t{1} << 26, work + 256);
  const int64_t epochs_per_point = CeilDiv(epochs, 1000);
  Random random(seed);
  std::vector<double> curve;
  double loss = 0;
  int64_t visited = 0;
  int64_t next_report = 0;
  for (int64_t epoch = 0, step = 0; epoch < epochs; ++epoch) {
    const std::vector<int64_t> order = Shuffled(rows.size(), random);
    for (int64_t i = 0; i < rows.size(); ++i, ++step) {
      if (step == next_report) {
        const auto latest = curve.empty() ? std::nullopt : std::optional(curve.back());
        RETURN_IF_ERROR(run.Report({.step = step, .total = steps, .loss = latest}));
        next_report += report_every;
      }
      const float* next = rows.values[order[std::min(i + kAhead, rows.size() - 1)]].data();
      for (int64_t f = 0; f < std::min<int64_t>(rows.width(), 64); f += 16)
        __builtin_prefetch(next + f);
      const auto weight = static_cast<float>(rows.Weight(order[i]) * relative);
      if (weight == 0) continue;
      loss += visit(Visit{order[i], weight, step, steps});
      ++visited;
    }
    if ((epoch + 1) % epochs_per_point == 0 || epoch + 1 == epochs) {
      curve.push_back(std::exchange(loss, 0) / static_cast<double>(std::exchange(visited, 0)));
    }
  }
  return curve;
}

}  // namespace somkit
