// A stored codebook: of a map, or of an LVQ classifier.
#pragma once

#include <memory>

#include "core/model/fit.h"
#include "core/model/predictor.h"
#include "core/som/tally.h"

namespace somkit {

inline LearnedMetric LearnedMetricOf(const v1::Codebook& codebook) {
  return {SpanOf(codebook.feature_weights()), ViewOf(codebook.metric())};
}

// The codebook must outlive the index.
inline WeightedIndex IndexOf(const v1::Codebook& codebook) {
  return {ViewOf(codebook.vectors()), MetricOf(codebook.som().distance()),
          LearnedMetricOf(codebook)};
}

// Records in the model what its finished codebook made of the training rows: hits, the distances
// behind novelty and the quality figures.
Status RecordTally(const Tally& tally, const Fit& fit);

std::unique_ptr<Predictor> MakeCodebookPredictor(const v1::StoredModel& model);

}  // namespace somkit
