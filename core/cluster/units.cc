#include "core/cluster/units.h"

#include <map>
#include <numeric>

#include "core/base/random.h"
#include "core/cluster/automatic.h"
#include "core/cluster/describe.h"
#include "core/cluster/linkage.h"
#include "core/model/codebook.h"

namespace somkit {
namespace {

// Each unit takes the cluster of most of its sampled rows, or -1.
StatusOr<std::vector<int>> ByMixture(const RankedSample& sample, std::span<const int32_t> winners,
                                     int64_t units, const RunContext& run) {
  ASSIGN_OR_RETURN(const Clustering clustering, ClusterAllFeatures(sample, run));
  const std::vector<int> of_rows = clustering.OfRows(sample.size());
  std::map<std::pair<int32_t, int>, int> votes;
  std::vector<int> most(units);
  std::vector<int> clusters(units, -1);
  for (size_t i = 0; i < winners.size(); ++i) {
    const int count = ++votes[{winners[i], of_rows[i]}];
    if (count > most[winners[i]])
      std::tie(most[winners[i]], clusters[winners[i]]) = std::pair(count, of_rows[i]);
  }
  return clusters;
}

// Cuts an average-linkage tree of the used units so deep that `count` branches are more than a few
// outliers each. The units of other branches get -1.
StatusOr<std::vector<int>> ByLinkage(MatrixView vectors, std::span<const double> hits, int count,
                                     const RunContext& run) {
  std::vector<int64_t> used = Iota(vectors.rows);
  std::erase_if(used, [&](int64_t unit) { return hits[unit] == 0; });
  if (std::ssize(used) < count) {
    return Invalid("the rows fall on only ", used.size(), " units, too few for ", count,
                   " clusters");
  }
  ASSIGN_OR_RETURN(const std::vector<Merge> merges,
                   Agglomerate(SelectRows(vectors, used), std::vector<double>(used.size(), 1),
                               Linkage::kAverage, run));
  std::vector<int> clusters(vectors.rows, -1);
  for (const double fewest : {std::max(4.0, 0.002 * std::reduce(hits.begin(), hits.end())), 0.0}) {
    for (int64_t depth = count; depth <= std::ssize(used); ++depth) {
      const std::vector<int> branches = Cut(merges, depth);
      std::vector<double> sizes(depth);
      for (size_t i = 0; i < used.size(); ++i) sizes[branches[i]] += hits[used[i]];
      if (std::ranges::count_if(sizes, [&](double size) { return size >= fewest; }) < count)
        continue;
      for (size_t i = 0; i < used.size(); ++i)
        clusters[used[i]] = sizes[branches[i]] >= fewest ? branches[i] : -1;
      return clusters;
    }
  }
  return clusters;
}

}  // namespace

Status ClusterUnits(int count, const Fit& fit) {
  v1::Codebook& codebook = *fit.model.mutable_codebook();
  const WeightedIndex index = IndexOf(codebook);
  const RankedSample sample = RankSample(fit.rows, fit.spec().seed(), fit.run);
  const Matrix sampled = SelectRows(fit.rows.values, sample.rows);
  Matrix storage;
  const Neighbors found = index.Find(index.Transform(sampled, storage, fit.run), 1, fit.run);
  RETURN_IF_ERROR(fit.run.Check());
  const MatrixView vectors = index.Transform(ViewOf(codebook.vectors()), storage, fit.run);
  const std::vector<double> hits(codebook.hits().begin(), codebook.hits().end());
  ASSIGN_OR_RETURN(std::vector<int> clusters,
                   count == 0 ? ByMixture(sample, found.units.values(), vectors.rows, fit.run)
                              : ByLinkage(vectors, hits, count, fit.run));

  std::vector<int64_t> placed = Iota(vectors.rows);
  std::erase_if(placed, [&](int64_t unit) { return clusters[unit] < 0; });
  if (placed.empty()) return Invalid("too few rows have a value to cluster them");
  const Matrix placed_vectors = SelectRows(vectors, placed);
  const Neighbors nearest =
      WinnerIndex(placed_vectors, MetricOf(codebook.som().distance()), vectors.rows)
          .Find(vectors, 1, fit.run);
  RETURN_IF_ERROR(fit.run.Check());
  for (int64_t unit = 0; unit < vectors.rows; ++unit) {
    if (clusters[unit] < 0) clusters[unit] = clusters[placed[nearest.units[unit][0]]];
  }
  clusters = ByWeight(clusters, hits);
  Assign(codebook.mutable_clusters(), clusters);
  AddFigure(fit.summary(), "clusters", CountOf(clusters));
  if (count == 0 && CountOf(clusters) == 1)
    fit.summary().add_notes("No cluster structure was found.");

  std::vector<int> of_rows(sample.size());
  std::ranges::transform(found.units.values(), of_rows.begin(),
                         [&](int32_t unit) { return clusters[unit]; });
  DescribeClusters(sample, sample.varied, of_rows, fit);
  return OkStatus();
}

}  // namespace somkit
