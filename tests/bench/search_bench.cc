// Times the search's strategies against each other, and prints JSON.
//
//   search_bench ROWS.npy SIDE SIDE EPOCHS
#include "core/base/random.h"
#include "core/evaluate/compare.h"
#include "core/som/training.h"
#include "tests/bench/load.h"

int main(int argc, char** argv) {
  using namespace somkit;
  if (argc != 5) return 2;
  KeepFreedMemory();
  const Matrix values = LoadRows(argv[1]);
  const Rows rows{values};
  v1::SomSpec spec;
  for (const char* side : {argv[2], argv[3]}) spec.add_map(std::stoi(side));
  const MapPlan plan = Require(PlanMap(rows, spec, std::stoi(argv[4]), 1, {}, {}));
  Matrix gappy = values;
  Random random(1);
  for (float& value : gappy.values()) value = Uniform(random) < 0.1 ? kGap : value;

  Matrix codebook;
  const auto train = [&](Strategy strategy) {
    return BestSeconds(
        3, [&] { codebook = Require(TrainBatchSom(rows, plan, nullptr, {}, strategy)).codebook; });
  };
  const auto find = [&](MatrixView queries, Metric metric, Strategy strategy) {
    const WinnerIndex index(codebook, metric, kManyRows, strategy);
    return BestSeconds(3, [&] { index.Find(queries, 1, {}); });
  };
  const auto print = [](const char* name, double seconds) {
    std::cout << '"' << name << "\": " << seconds << ", ";
  };
  std::cout << "{";
  print("train", train(Strategy::kAutomatic));
  print("train_dense", train(Strategy::kDense));
  print("find", find(values, Metric::kEuclidean, Strategy::kAutomatic));
  print("find_dense", find(values, Metric::kEuclidean, Strategy::kDense));
  print("find_gaps", find(gappy, Metric::kEuclidean, Strategy::kAutomatic));
  print("find_manhattan", find(values, Metric::kManhattan, Strategy::kAutomatic));
  const int64_t known = values.rows() * 5 / 6;
  const std::vector<int32_t> labels(known);
  const auto vote = [&] {
    VoteOfNearest({values.view().Slice(0, known), {}, labels},
                  values.view().Slice(known, values.rows()), {});
  };
  std::cout << "\"vote\": " << (values.rows() <= 60'000 ? BestSeconds(2, vote) : 0) << "}\n";
  return 0;
}
