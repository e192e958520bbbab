// Labels rows by a stored mixture.
#pragma once

#include <vector>

#include "core/base/run.h"
#include "core/cluster/gaussian.h"
#include "somkit/v1/stored_model.pb.h"

namespace somkit {

// A row with none of the mixture's features is in cluster and island -1.
struct Membership {
  int cluster = -1;
  int island = -1;
  float probability = kGap;
};

// Immutable and thread-safe. The mixture must outlive it.
class Labeler {
 public:
  explicit Labeler(const v1::Mixture& mixture);

  // A mixture with no segments puts every row in cluster 0.
  std::vector<Membership> Label(MatrixView rows, const RunContext& run) const;

 private:
  const v1::Mixture& mixture_;
  std::vector<Gaussian> gaussians_;
};

}  // namespace somkit
