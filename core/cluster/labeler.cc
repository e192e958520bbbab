#include "core/cluster/labeler.h"

#include "core/cluster/ranked.h"

namespace somkit {

Labeler::Labeler(const v1::Mixture& mixture) : mixture_(mixture) {
  for (const v1::Segment& segment : mixture.segments()) {
    gaussians_.emplace_back(segment.weight(),
                            std::vector(segment.mean().begin(), segment.mean().end()),
                            std::vector(segment.covariance().begin(), segment.covariance().end()));
  }
}

std::vector<Membership> Labeler::Label(MatrixView rows, const RunContext& run) const {
  if (gaussians_.empty()) return std::vector(rows.rows, Membership{0, 0, 1});
  std::vector<Membership> labels(rows.rows);
  run.ParallelBlocks(rows.rows, 320, [&](int64_t begin, int64_t end) {
    Matrix z(end - begin, mixture_.features_size());
    for (int j = 0; j < z.width(); ++j) {
      const v1::MixtureFeature& reading = mixture_.features(j);
      for (int64_t i = 0; i < z.rows(); ++i)
        z[i][j] = Standardized(reading, rows[begin + i][reading.index()]);
    }
    const RowBlock block(z);
    std::vector<Sighting> seen(gaussians_.size());
    for (size_t k = 0; k < seen.size(); ++k) gaussians_[k].See(block, seen[k]);
    ToShares(seen);
    std::vector<float> by_cluster(seen.size());
    for (int64_t i = 0; i < z.rows(); ++i) {
      std::ranges::fill(by_cluster, 0);
      for (int k = 0; k < std::ssize(seen); ++k)
        by_cluster[mixture_.segments(k).cluster()] += seen[k].log_densities[i];
      const auto likeliest = std::ranges::max_element(by_cluster);
      Membership& label = labels[begin + i] = {static_cast<int>(likeliest - by_cluster.begin()), 0,
                                               std::min(*likeliest, 1.0F)};
      for (const v1::Segment& segment : mixture_.segments()) {
        if (segment.cluster() == label.cluster) label.island = segment.island();
      }
    }
    for (const auto& [row, gaps] : block.gaps) {
      if (std::ssize(gaps) == z.width()) labels[begin + row] = {};
    }
  });
  return labels;
}

}  // namespace somkit
