// Places new rows among the landmarks of stochastic MDS.
#pragma once

#include "core/search/live_codebook.h"
#include "somkit/v1/stored_model.pb.h"

namespace somkit {

// Immutable and thread-safe.
class Placer {
 public:
  explicit Placer(const v1::Landmarks& landmarks);

  // Each complete row goes where its own stress against the landmarks is least.
  Matrix Place(MatrixView rows) const;

 private:
  LiveCodebook landmarks_;
  Matrix places_;  // One row per dimension.
};

}  // namespace somkit
