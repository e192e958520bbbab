#include "core/model/validate.h"

#include <cmath>

#include "core/model/messages.h"
#include "core/som/lattice.h"

namespace somkit {
namespace {

// Unit numbers travel as floats.
constexpr int64_t kMostUnits = int64_t{1} << 24;

template <typename Values>
bool Within(const Values& values, double low, double high) {
  return std::ranges::all_of(values, [&](double value) { return value >= low && value <= high; });
}

template <typename Values>
bool Finite(const Values& values) {
  return Within(values, -3e38, 3e38);
}

// `rows` is -1 for any number of them but 0.
bool IsMatrix(const v1::FloatMatrix& matrix, int64_t rows) {
  return matrix.width() > 0 && matrix.values_size() > 0 &&
         matrix.values_size() % matrix.width() == 0 && (rows < 0 || ViewOf(matrix).rows == rows) &&
         Finite(matrix.values());
}

bool IsValid(const v1::Schema& schema) {
  const auto valid = [&](const v1::Feature& feature) {
    return feature.position() >= 0 && feature.position() < schema.table_width() &&
           std::isfinite(feature.center()) && feature.scale() >= 0 &&
           std::isfinite(feature.scale()) && std::abs(feature.mean()) < 3e38;
  };
  return schema.features_size() > 0 && std::ranges::all_of(schema.features(), valid) &&
         schema.asinh() >= 0 && std::isfinite(schema.asinh());
}

bool IsValid(const v1::Codebook& codebook, int features, int classes) {
  if (!IsMatrix(codebook.vectors(), -1) || codebook.vectors().width() != features) return false;
  const int64_t units = ViewOf(codebook.vectors()).rows;
  const auto per_unit = [&](const auto& field) { return field.empty() || field.size() == units; };
  const bool shaped = codebook.has_som() ? Lattice::Check(codebook.som(), kMostUnits).ok() &&
                                               Lattice(codebook.som()).units() == units &&
                                               codebook.confidences_size() == codebook.labels_size()
                                         : codebook.labels_size() == units && units <= kMostUnits;
  const auto& weights = codebook.feature_weights();
  // Bounded, so that the transformed codebook is finite too.
  const bool learned =
      codebook.has_metric()
          ? IsMatrix(codebook.metric(), features) && weights.empty() &&
                Within(codebook.metric().values(), -2, 2) &&
                Within(codebook.vectors().values(), -1e31, 1e31)
          : weights.empty() || (weights.size() == features && Within(weights, 0, 1));
  return shaped && learned && per_unit(codebook.hits()) && per_unit(codebook.labels()) &&
         per_unit(codebook.clusters()) && Within(codebook.labels(), 0, classes - 1) &&
         Within(codebook.hits(), 0, 1e18) &&
         Within(codebook.clusters(), 0, static_cast<double>(units)) &&
         Within(codebook.confidences(), 0, 1) && Within(codebook.calibration(), 0, 1) &&
         Within(codebook.distance_quantiles(), 0, 1e300) &&
         std::ranges::is_sorted(codebook.distance_quantiles());
}

// The outputs of these layers, or -1 if they do not fit together.
template <typename Layers>
int Outputs(const Layers& layers, int inputs) {
  for (const v1::Layer& layer : layers) {
    const bool fits = inputs > 0 && IsMatrix(layer.weights(), inputs) && Finite(layer.bias()) &&
                      layer.bias_size() == layer.weights().width();
    inputs = fits ? layer.bias_size() : -1;
  }
  return inputs;
}

bool IsValid(const v1::Network& network, int features) {
  const int linear = Outputs(std::span(&network.linear(), 1), features);
  const int dims = network.layers().empty() ? linear : Outputs(network.layers(), features);
  return dims > 0 && (!network.has_linear() || linear == dims) &&
         (network.decoder().empty() || Outputs(network.decoder(), dims) == features);
}

bool IsValid(const v1::Landmarks& landmarks, int features) {
  return IsMatrix(landmarks.rows(), -1) && landmarks.rows().width() == features &&
         IsMatrix(landmarks.places(), ViewOf(landmarks.rows()).rows);
}

bool IsValid(const v1::Mixture& mixture, int features) {
  const int64_t width = mixture.features_size();
  const auto valid_feature = [&](const v1::MixtureFeature& feature) {
    return feature.index() >= 0 && feature.index() < features && feature.low() <= feature.high() &&
           std::isfinite(feature.mean()) && feature.deviation() > 0;
  };
  const auto valid_segment = [&](const v1::Segment& segment) {
    return width > 0 && segment.weight() > 0 && segment.mean_size() == width &&
           Finite(segment.mean()) &&
           (segment.covariance_size() == width || segment.covariance_size() == width * width) &&
           Finite(segment.covariance()) &&
           Within(std::array{segment.cluster(), segment.island()}, 0, mixture.segments_size() - 1);
  };
  return width <= 256 && std::ranges::all_of(mixture.features(), valid_feature) &&
         std::ranges::all_of(mixture.segments(), valid_segment);
}

}  // namespace

Status Validate(const v1::StoredModel& model) {
  const auto malformed = [](const char* part) {
    return Invalid("the model's ", part, " is malformed");
  };
  if (model.has_upstream()) RETURN_IF_ERROR(Validate(model.upstream()));
  if (!IsValid(model.schema())) return malformed("schema");
  const int features = model.schema().features_size();
  if (!IsValid(model.mixture(), features)) return malformed("mixture");
  switch (model.parameters_case()) {
    case v1::StoredModel::kCodebook:
      return IsValid(model.codebook(), features, model.classes_size()) ? OkStatus()
                                                                       : malformed("codebook");
    case v1::StoredModel::kNetwork:
      return IsValid(model.network(), features) ? OkStatus() : malformed("network");
    case v1::StoredModel::kLandmarks:
      return IsValid(model.landmarks(), features) ? OkStatus() : malformed("set of landmarks");
    default:
      return Invalid("the model is of a kind that this somkit does not know");
  }
}

}  // namespace somkit
