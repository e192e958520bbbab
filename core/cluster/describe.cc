#include "core/cluster/describe.h"

#include "core/cluster/linkage.h"
#include "core/table/encoder.h"
#include "core/table/schema.h"

namespace somkit {
namespace {

constexpr int kMostTraits = 12;

struct Spread {
  double rows = 0;
  double mean = 0;
  double squares = 0;

  // Counts one imagined row of the overall variance, so that a tiny group claims little.
  double Variance() const { return (squares + 1) / (rows + 1); }
};

std::vector<Spread> SpreadsOf(const RankedFeature& feature, std::span<const int> groups) {
  std::vector<Spread> spreads(CountOf(groups));
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i] < 0 || std::isnan(feature.z[i])) continue;
    Spread& spread = spreads[groups[i]];
    const double shift = feature.z[i] - spread.mean;
    spread.mean += shift / ++spread.rows;
    spread.squares += shift * (feature.z[i] - spread.mean);
  }
  return spreads;
}

}  // namespace

double Relevance(const RankedFeature& feature, std::span<const int> groups) {
  double rows = 0;
  double sum = 0;
  for (const Spread& spread : SpreadsOf(feature, groups)) {
    rows += spread.rows;
    sum += spread.rows * std::log(spread.Variance());
  }
  return feature.constant || rows == 0 ? 0 : std::max(0.0, 1 - std::exp(sum / rows));
}

void DescribeClusters(const RankedSample& sample, std::span<const int> features,
                      std::span<const int> clusters, const Fit& fit) {
  const Encoder encoder(fit.model.schema());
  std::vector<std::vector<v1::Trait>> traits(std::min(CountOf(clusters), kMostListed));
  for (const int f : features) {
    const v1::MixtureFeature& reading = sample.features[f].reading;
    const auto raw = [&](double z) {
      // A zero comes back from float rows as a speck of rounding error.
      const double scaled = z * reading.deviation() + reading.mean();
      return std::abs(scaled - encoder.Scaled(f, 0)) <= 1e-6 * std::abs(scaled)
                 ? 0
                 : encoder.Raw(f, scaled);
    };
    const std::vector<Spread> spreads = SpreadsOf(sample.features[f], clusters);
    for (size_t cluster = 0; cluster < traits.size(); ++cluster) {
      const Spread& spread = spreads[cluster];
      if (spread.Variance() >= 0.5) continue;
      v1::Trait& trait = traits[cluster].emplace_back();
      trait.set_feature(FeatureName(fit.model.schema().features(f)));
      trait.set_relevance(1 - spread.Variance());
      trait.set_mean(raw(spread.mean));
      trait.set_low(raw(spread.mean - std::sqrt(spread.squares / spread.rows)));
      trait.set_high(raw(spread.mean + std::sqrt(spread.squares / spread.rows)));
    }
  }
  for (int id = 0; id < std::ssize(traits); ++id) {
    v1::Cluster& cluster = *fit.summary().add_clusters();
    cluster.set_id(id);
    cluster.set_share(static_cast<double>(std::ranges::count(clusters, id)) /
                      static_cast<double>(clusters.size()));
    std::ranges::stable_sort(traits[id], std::greater(), &v1::Trait::relevance);
    cluster.mutable_traits()->Add(
        traits[id].begin(),
        traits[id].begin() + std::min<int64_t>(kMostTraits, std::ssize(traits[id])));
  }
}

}  // namespace somkit
