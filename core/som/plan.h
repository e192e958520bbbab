// A map's options, with every default filled in, and its starting codebook.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/run.h"
#include "core/som/lattice.h"
#include "core/table/rows.h"

namespace somkit {

struct MapPlan {
  v1::SomSpec spec;
  int epochs = 0;
  uint64_t seed = 0;
  Matrix start;

  // The radius or rate when `done` of training, from 0 to 1, has passed.
  double Radius(double done) const;
  double Rate(double done) const;
  // The radius of a batch epoch. A single epoch uses the final radius.
  double EpochRadius(int epoch) const { return Radius(epochs > 1 ? epoch / (epochs - 1.0) : 1); }
};

// The checks that need no data.
Status CheckSomSpec(const v1::SomSpec& spec, const Limits& limits);

// `given` is a scaled starting codebook, or empty.
StatusOr<MapPlan> PlanMap(const Rows& rows, v1::SomSpec spec, std::optional<int> epochs,
                          uint64_t seed, Matrix given, const RunContext& run);

}  // namespace somkit
