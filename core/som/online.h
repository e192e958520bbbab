// The neighbourhood rates of online training.
#pragma once

#include <optional>

#include "core/som/neighborhood.h"
#include "core/som/plan.h"
#include "core/table/shuffled.h"

namespace somkit {

class OnlineRates {
 public:
  // The plan must outlive this.
  explicit OnlineRates(const MapPlan& plan)
      : plan_(plan), lattice_(plan.spec), rates_(RoundUp(lattice_.units(), 16), 0) {}

  // The rate times the neighbourhood's weight for each unit, padded with zeros to whole tiles.
  const float* Around(int64_t winner, const Visit& visit);

 private:
  const MapPlan& plan_;
  const Lattice lattice_;
  Buffer<float> rates_;
  std::optional<NeighborhoodTable> table_;
  double rate_ = 0;
  int64_t next_stage_ = 0;
};

}  // namespace somkit
