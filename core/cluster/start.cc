#include "core/cluster/start.h"

#include "core/base/random.h"
#include "core/cluster/linkage.h"
#include "core/som/training.h"
#include "core/som/unit_sums.h"

namespace somkit {

StatusOr<std::vector<int>> StartingParts(MatrixView z, std::span<const double> strengths, int count,
                                         const RunContext& run) {
  constexpr int kEpochs = 20;
  const std::vector<float> weights(strengths.begin(), strengths.end());
  const Matrix scaled = LearnedMetric{.weights = weights}.Apply(z);
  const Rows rows{scaled};
  const double usual = std::clamp(std::sqrt(5 * std::sqrt(static_cast<double>(z.rows))), 3.0, 16.0);
  const auto side = static_cast<int>(std::lround(usual * std::sqrt(std::max(1.0, count / 20.0))));
  v1::SomSpec spec;
  spec.add_map(side);
  spec.add_map(side);
  spec.set_lattice(v1::LATTICE_KIND_RECT);
  spec.mutable_radius()->set_start(side / 2.0);
  spec.mutable_radius()->set_end(0.5);
  ASSIGN_OR_RETURN(const MapPlan plan, PlanMap(rows, spec, kEpochs, 1, {}, run));
  ASSIGN_OR_RETURN(TrainedMap map, TrainBatchSom(rows, plan, nullptr, run));

  const Neighbors found =
      WinnerIndex(map.codebook, Metric::kEuclidean, z.rows).Find(scaled, 1, run);
  UnitSums sums(rows, map.codebook.rows(), run);
  sums.Move(0, std::vector<int32_t>(z.rows, -1), found.units.values(), run);
  SetToMeans(sums.totals(), map.codebook, run);
  RETURN_IF_ERROR(run.Check());
  std::vector<int> point_of_unit(map.codebook.rows(), -1);
  std::vector<int32_t> used;
  std::vector<double> hits;
  for (const int32_t unit : found.units.values()) {
    if (unit < 0) continue;
    if (point_of_unit[unit] < 0) {
      point_of_unit[unit] = static_cast<int>(used.size());
      used.push_back(unit);
      hits.push_back(0);
    }
    hits[point_of_unit[unit]] += 1;
  }
  ASSIGN_OR_RETURN(const std::vector<Merge> merges,
                   Agglomerate(SelectRows<float>(map.codebook, used), hits, Linkage::kWard, run));
  const std::vector<int> branches = Cut(merges, count);
  std::vector<int> parts(z.rows);
  std::ranges::transform(found.units.values(), parts.begin(), [&](int32_t unit) {
    return unit < 0 ? -1 : branches[point_of_unit[unit]];
  });
  return parts;
}

}  // namespace somkit
