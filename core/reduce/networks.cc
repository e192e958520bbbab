// The auto-associative network and the Sammon network, trained by mini-batch Adam.
#include <numbers>
#include <numeric>

#include "core/base/vectorize.h"
#include "core/math/adam.h"
#include "core/reduce/fit.h"
#include "core/reduce/kernels.h"
#include "core/reduce/layers.h"
#include "core/reduce/reducer.h"
#include "core/reduce/stress.h"

namespace somkit {
namespace {

constexpr int kDefaultHidden = 30;
constexpr int64_t kShardRows = 64;

// Writes the gradient of a batch's loss, and returns that loss.
using Objective = absl::FunctionRef<double(MatrixView batch, std::span<float> gradient)>;

SOMKIT_VECTORIZED void Standardize(std::span<const float> row, Units units, float* __restrict out) {
  const float factor = 1 / units.deviation;
  for (size_t f = 0; f < row.size(); ++f)
    out[f] = std::isnan(row[f]) ? 0 : (row[f] - units.mean[f]) * factor;
}

class NetworkTrainer {
 public:
  NetworkTrainer(v1::ReducerSpec& spec, const Fit& fit)
      : fit_(fit),
        principal_(SampleAxes(spec.dims(), fit)),
        means_(MeansOf(fit.model.schema())),
        random_(fit.spec().seed()) {
    if (!spec.has_hidden()) spec.set_hidden(kDefaultHidden);
  }

  const Principal& principal() const { return principal_; }
  std::vector<float>& parameters() { return parameters_; }
  Units units() const {
    const double variance = principal_.total_variance / static_cast<double>(fit_.rows.width());
    return {means_, variance > 0 ? static_cast<float>(std::sqrt(variance)) : 1};
  }
  Layer NewLayer(int64_t inputs, int64_t outputs, float size = 1) {
    return {inputs, outputs, size, parameters_, random_};
  }

  // By default, runs the epochs that show the network about `visits` rows.
  Status Train(int64_t visits, double rate, Objective objective) {
    const Rows& rows = fit_.rows;
    RETURN_IF_ERROR(fit_.run.Fits(16.0 * static_cast<double>(rows.size()), "shuffling the rows"));
    const std::vector<int64_t> pool =
        SampleByWeight(rows.size(), rows.weights, rows.size() * (rows.weights.empty() ? 1 : 2));
    const int epochs =
        fit_.epochs().value_or(std::clamp<int64_t>(visits / std::ssize(pool), 2, 2000));
    fit_.spec().set_epochs(epochs);
    // Large jobs take several shards a step, one per thread at most; the count depends on the data
    // alone.
    const int64_t shards = rows.size() * rows.width() >= 2'000'000 ? 4 : 1;
    const int64_t batches = CeilDiv(std::ssize(pool), shards * kShardRows);
    Matrix gradients(shards, std::ssize(parameters_));
    std::vector<double> losses(shards);
    Adam adam(parameters_.size());
    for (int epoch = 0; epoch < epochs; ++epoch) {
      const std::vector<int64_t> order = Shuffled(std::ssize(pool), random_);
      std::ranges::fill(losses, 0);
      for (int64_t batch = 0; batch < batches; ++batch) {
        fit_.run.ParallelFor(shards, [&](int64_t shard) {
          const auto edge = [&](int64_t i) {
            return (batch * shards + i) * std::ssize(pool) / (batches * shards);
          };
          Matrix values(edge(shard + 1) - edge(shard), rows.width());
          const Units in = units();
          for (int64_t i = 0; i < values.rows(); ++i) {
            Standardize(rows.values[pool[order[edge(shard) + i]]], in, values[i].data());
          }
          losses[shard] += objective(values, gradients[shard]);
        });
        for (int64_t shard = 1; shard < shards; ++shard) {
          std::ranges::transform(gradients[0], gradients[shard], gradients.data(), std::plus());
        }
        const Step step{.step = epoch * batches + batch, .total = epochs * batches};
        const double done = static_cast<double>(step.step) / static_cast<double>(step.total);
        adam.Step(parameters_, gradients[0],
                  rate * std::min(20 * done + 0.1, (1 + std::cos(std::numbers::pi * done)) / 2));
        RETURN_IF_ERROR(step.step % 64 == 0 ? fit_.run.Report(step) : fit_.run.Check());
      }
      if (epoch % CeilDiv(epochs, 1000) == 0) {
        fit_.model.add_curve(std::reduce(losses.begin(), losses.end()) /
                             static_cast<double>(batches * shards));
      }
    }
    return OkStatus();
  }

 private:
  const Fit& fit_;
  Principal principal_;
  std::vector<float> means_;
  Random random_;
  std::vector<float> parameters_;
};

// Adam moves every weight by about the rate, so layers with many inputs need a smaller one.
double RateFor(int64_t width, double narrow) {
  return narrow * std::min(1.0, std::sqrt(40 / static_cast<double>(width)));
}

}  // namespace

Status FitAutoencoder(v1::ReducerSpec& spec, const Fit& fit) {
  RETURN_IF_ERROR(BeginReducer(spec, fit));
  NetworkTrainer trainer(spec, fit);
  const int64_t width = fit.rows.width();
  const Perceptron encoder{trainer.NewLayer(width, spec.hidden()),
                           trainer.NewLayer(spec.hidden(), spec.dims())};
  const Perceptron decoder{trainer.NewLayer(spec.dims(), spec.hidden()),
                           trainer.NewLayer(spec.hidden(), width)};
  const std::vector<float>& parameters = trainer.parameters();
  const Units units = trainer.units();
  RETURN_IF_ERROR(trainer.Train(
      350'000, RateFor(width, 0.02), [&](MatrixView batch, std::span<float> gradient) {
        const Perceptron::Pass code = encoder.Forward(parameters, batch);
        Perceptron::Pass restored = decoder.Forward(parameters, code.outputs);
        const std::span<float> errors = restored.outputs.values();
        std::ranges::transform(errors, batch.values(), errors.begin(), std::minus());
        const Matrix at_hidden =
            decoder.Backward(parameters, code.outputs, restored, restored.outputs, gradient);
        encoder.Backward(parameters, batch, code, decoder.first.Backward(parameters, at_hidden),
                         gradient);
        return std::transform_reduce(errors.begin(), errors.end(), errors.begin(), 0.0F) *
               units.deviation * units.deviation / static_cast<double>(errors.size());
      }));
  v1::Network& network = *fit.model.mutable_network();
  encoder.Store(parameters, units, {}, *network.mutable_layers());
  decoder.Store(parameters, {}, units, *network.mutable_decoder());
  return MakeReducer(fit.model)->Measure(fit.rows, fit.run, fit.summary());
}

Status FitSammon(v1::ReducerSpec& spec, const Fit& fit) {
  RETURN_IF_ERROR(BeginReducer(spec, fit));
  NetworkTrainer trainer(spec, fit);
  const int64_t width = fit.rows.width();
  // It starts as the PCA projection: the curved path's outputs are 0.
  const Layer linear = trainer.NewLayer(width, spec.dims());
  const Perceptron curved{trainer.NewLayer(width, spec.hidden()),
                          trainer.NewLayer(spec.hidden(), spec.dims(), 0)};
  std::vector<float>& parameters = trainer.parameters();
  std::ranges::copy(trainer.principal().axes.values(), linear.Weights(parameters).begin());
  RETURN_IF_ERROR(trainer.Train(
      250'000, RateFor(width, 0.02), [&](MatrixView batch, std::span<float> gradient) {
        const Perceptron::Pass pass = curved.Forward(parameters, batch);
        Matrix outputs = linear.Forward(parameters, batch);
        std::ranges::transform(outputs.values(), pass.outputs.values(), outputs.data(),
                               std::plus());
        const Matrix places = Transposed(outputs.view());
        const Matrix distances = DistancesTo(LiveCodebook(batch), batch);
        Matrix at_outputs(batch.rows, outputs.width());
        double errors = 0;
        double lengths = 1e-30;
        for (int64_t i = 0; i < batch.rows; ++i) {
          const std::span<const float> targets = distances[i].first(batch.rows);
          errors += StressGradient(outputs[i], targets, places, /*sammon=*/true, at_outputs[i]);
          lengths += std::reduce(targets.begin(), targets.end());
        }
        // Two rows at one place would otherwise push each other without bound.
        for (float& value : at_outputs.values())
          value = std::clamp<float>(value, -kShardRows, kShardRows);
        linear.WriteGradient(batch, at_outputs, gradient);
        curved.Backward(parameters, batch, pass, at_outputs, gradient);
        return errors / lengths;
      }));
  const Units units = trainer.units();
  v1::Network& network = *fit.model.mutable_network();
  *network.mutable_linear() = linear.ToMessage(parameters, units, {.deviation = units.deviation});
  curved.Store(parameters, units, {.deviation = units.deviation}, *network.mutable_layers());
  return MakeReducer(fit.model)->Measure(fit.rows, fit.run, fit.summary());
}

}  // namespace somkit
