#include "core/reduce/mds.h"

#include <numeric>

#include "core/base/random.h"
#include "core/math/multiply.h"
#include "core/reduce/fit.h"
#include "core/reduce/kernels.h"
#include "core/reduce/reducer.h"
#include "core/reduce/stress.h"

namespace somkit {
namespace {

constexpr int64_t kMostLandmarks = 1024;
constexpr int64_t kPivots = 20'000;

std::vector<float> PlaceOf(const Matrix& places, int64_t point) {
  std::vector<float> place(places.rows());
  for (int64_t dim = 0; dim < places.rows(); ++dim) place[dim] = places[dim][point];
  return place;
}

// The principal coordinates, with a little noise, as points at one place could never part.
Matrix StartingPlaces(MatrixView landmarks, const Principal& principal, Random& random) {
  DoubleMatrix centered(landmarks);
  for (int64_t i = 0; i < landmarks.rows; ++i) {
    std::ranges::transform(centered[i], principal.mean, centered[i].begin(), std::minus());
  }
  DoubleMatrix places = Times<double>(centered, principal.axes);
  for (double& value : places.values())
    value += 1e-3 * std::sqrt(principal.total_variance) * (Uniform(random) - 0.5);
  return Matrix(Transposed(places.view()).view());
}

}  // namespace

Placer::Placer(const v1::Landmarks& landmarks)
    : landmarks_(ViewOf(landmarks.rows())), places_(Transposed(ViewOf(landmarks.places()))) {}

Matrix Placer::Place(MatrixView rows) const {
  constexpr int kMostSteps = 30;
  const Matrix distances = DistancesTo(landmarks_, rows);
  Matrix placed(rows.rows, places_.rows());
  std::vector<float> gradient(places_.rows());
  // A step of 1 / landmarks is Guttman's, which never raises the stress; nor does one up to twice
  // that.
  const float step = 1.7F / static_cast<float>(places_.width());
  for (int64_t i = 0; i < rows.rows; ++i) {
    const std::span<float> place = placed[i];
    std::ranges::copy(PlaceOf(places_, ArgMin(distances[i])), place.begin());
    for (int round = 0; round < kMostSteps; ++round) {
      const float stress = StressGradient(place, distances[i], places_, /*sammon=*/false, gradient);
      for (size_t dim = 0; dim < place.size(); ++dim) place[dim] -= step * gradient[dim];
      if (step * std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0F) <=
          1e-3F * stress)
        break;
    }
  }
  return placed;
}

Status FitMds(v1::ReducerSpec& spec, const Fit& fit) {
  RETURN_IF_ERROR(BeginReducer(spec, fit));
  const Rows& rows = fit.rows;
  const int64_t most = std::clamp<int64_t>((int64_t{1} << 24) / rows.width(), 64, kMostLandmarks);
  const Matrix landmarks =
      WithMeans(SelectRows(rows.values, SampleByWeight(rows.size(), rows.weights, most)),
                MeansOf(fit.model.schema()));
  const int64_t count = landmarks.rows();
  const Matrix distances = DistancesTo(LiveCodebook(landmarks), landmarks);
  Random random(fit.spec().seed());
  Matrix places = StartingPlaces(landmarks, SampleAxes(spec.dims(), fit), random);

  // Each landmark in turn is the pivot, and every pair that it is in gets a step.
  const int epochs = fit.epochs().value_or(std::min<int64_t>(kPivots / count, 200));
  fit.spec().set_epochs(epochs);
  std::vector<float> unused(spec.dims());
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const double last = std::min(0.5, 0.5 / static_cast<double>(count));
    const auto rate = static_cast<float>(0.5 * std::pow(2 * last, (epoch + 1.0) / epochs));
    double errors = 0;
    double squares = 1e-30;
    for (const int64_t pivot : Shuffled(count, random)) {
      NudgePoints(PlaceOf(places, pivot), distances[pivot], rate, places);
      if (pivot % 16 != 0) continue;
      const std::span<const float> targets = distances[pivot].first(count);
      errors += StressGradient(PlaceOf(places, pivot), targets, places, /*sammon=*/false, unused);
      squares += std::transform_reduce(targets.begin(), targets.end(), targets.begin(), 0.0);
    }
    if (epoch % CeilDiv(epochs, 1000) == 0) fit.model.add_curve(std::sqrt(errors / squares));
    RETURN_IF_ERROR(
        fit.run.Report({.step = epoch + 1, .total = epochs, .loss = std::sqrt(errors / squares)}));
  }
  *fit.model.mutable_landmarks()->mutable_rows() = ToMessage(landmarks);
  *fit.model.mutable_landmarks()->mutable_places() = ToMessage(Transposed(places.view()));
  return MakeReducer(fit.model)->Measure(rows, fit.run, fit.summary());
}

}  // namespace somkit
