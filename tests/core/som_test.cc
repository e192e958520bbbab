#include <numbers>

#include "core/model/messages.h"
#include "core/som/fit.h"
#include "core/som/neighborhood.h"
#include "core/som/training.h"
#include "tests/support.h"

namespace somkit {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

const std::vector<std::string> kLattices = {"map: [7, 5] lattice: LATTICE_KIND_HEX",
                                            "map: [5, 6] lattice: LATTICE_KIND_HEX toroid: true",
                                            "map: [6, 5] lattice: LATTICE_KIND_RECT",
                                            "map: [4, 7] lattice: LATTICE_KIND_RECT toroid: true",
                                            "map: [90] toroid: true",
                                            "map: [90]",
                                            "map: [4, 3, 3]",
                                            "map: [3, 2, 3, 2] toroid: true"};

// The neighbourhood's weight, from the definition alone.
double PlainWeight(const v1::SomSpec& spec, int a, int b, double radius) {
  const bool hex = spec.lattice() == v1::LATTICE_KIND_HEX;
  double squared = 0;
  double manhattan = 0;
  for (int axis = 0; axis < spec.map_size(); ++axis) {
    const int side = spec.map(axis);
    double apart = a % side - b % side;
    a /= side;
    b /= side;
    if (hex && axis == 0) apart += 0.5 * (a % 2 - b % 2);
    apart = spec.toroid() ? std::min(std::abs(apart), side - std::abs(apart)) : std::abs(apart);
    if (hex && axis == 1) apart *= std::sqrt(3) / 2;
    squared += apart * apart;
    manhattan += apart;
  }
  if (spec.neighborhood() == v1::NEIGHBORHOOD_BUBBLE)
    return (hex ? std::sqrt(squared) : manhattan) <= radius + 1e-9 ? 1 : 0;
  return squared == 0 ? 1 : std::exp(-squared / (2 * radius * radius));
}

Matrix PlainEpoch(const Rows& rows, const v1::SomSpec& spec, Matrix codebook) {
  DoubleMatrix sums(codebook.rows(), rows.width(), 0);
  DoubleMatrix weights = sums;
  for (int64_t i = 0; i < rows.size(); ++i) {
    const auto distance = [&](int64_t unit) {
      return SumOfTerms(MetricOf(spec.distance()), rows.values[i], codebook[unit]);
    };
    const int winner = static_cast<int>(std::ranges::min(Iota(codebook.rows()), {}, distance));
    for (int unit = 0; unit < codebook.rows(); ++unit) {
      const double weight = rows.Weight(i) * PlainWeight(spec, winner, unit, spec.radius().end());
      for (int64_t f = 0; f < rows.width(); ++f) {
        if (std::isnan(rows.values[i][f])) continue;
        sums[unit][f] += weight * rows.values[i][f];
        weights[unit][f] += weight;
      }
    }
  }
  for (size_t i = 0; i < sums.values().size(); ++i) {
    if (weights.data()[i] > 0)
      codebook.data()[i] = static_cast<float>(sums.data()[i] / weights.data()[i]);
  }
  return codebook;
}

Matrix Train(const Rows& rows, const std::string& spec, int epochs, const Matrix& start = {},
             const RunContext& run = {}) {
  return Must(TrainSom(rows, Must(PlanMap(rows, Parse<v1::SomSpec>(spec), epochs, 1, start, run)),
                       nullptr, run))
      .codebook;
}

TEST(BatchSom, EpochMatchesAPlainReferenceOnEveryTarget) {
  const Matrix complete = CurvedRows(300, 11, 0.1, 1);
  Matrix gappy = complete;
  for (size_t i = 0; i < gappy.values().size(); i += 7) gappy.data()[i] = kGap;
  std::vector<float> weights(300);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % 4) * 0.7F;
  OnEveryTarget([&] {
    for (const std::string& lattice : kLattices) {
      for (const char* rest : {"radius { end: 1.3 }", "radius { start: 0 }",
                               "radius { end: 2 } distance: DISTANCE_MANHATTAN",
                               "radius { end: 1 } neighborhood: NEIGHBORHOOD_BUBBLE",
                               "radius { end: 2.7 } neighborhood: NEIGHBORHOOD_BUBBLE"}) {
        const std::string text = lattice + " " + rest;
        SCOPED_TRACE(text);
        const auto spec = Parse<v1::SomSpec>(text);
        const Matrix start = CurvedRows(Lattice(spec).units(), 11, 0.1, 2);
        for (const Rows& rows : {Rows{complete}, Rows{gappy, weights}}) {
          EXPECT_THAT(ValuesOf(Train(rows, text, 1, start)),
                      Pointwise(FloatNear(2e-6), ValuesOf(PlainEpoch(rows, spec, start))));
        }
      }
    }
  });
}

TEST(BatchSom, ManyEpochsEqualSingleOnesInTurn) {
  const Matrix values = CurvedRows(3000, 20, 0.1, 1);
  const std::string spec = "map: [12, 9] radius { start: 1.5 end: 1.5 }";
  const Matrix start = CurvedRows(108, 20, 0.1, 2);
  Matrix stepwise = start;
  for (int epoch = 0; epoch < 6; ++epoch) stepwise = Train({values}, spec, 1, stepwise);
  EXPECT_EQ(Train({values}, spec, 6, start), stepwise);
}

TEST(BatchSom, GivesTheSameBitsWithAnyThreadCountOnEveryTarget) {
  OnEveryTarget([] {
    for (const int width : {12, 200}) {
      const Matrix values = CurvedRows(3000, width, 0.1, 1);
      std::vector<Matrix> maps;
      for (const int threads : {1, 2, 7})
        OnThreads(threads, [&] { maps.push_back(Train({values}, "map: [16, 12]", 5)); });
      EXPECT_EQ(maps[0], maps[1]);
      EXPECT_EQ(maps[0], maps[2]);
    }
  });
}

TEST(BatchSom, ResumesFromACheckpointToTheSameBits) {
  const Matrix values = CurvedRows(2000, 9, 0.1, 1);
  std::vector<Checkpoint> saved;
  const Matrix whole = Train({values}, "map: [9, 7]", 8, {},
                             {.on_checkpoint = [&](auto state) { saved.push_back(state()); }});
  ASSERT_EQ(saved.size(), 8);
  int epochs = 0;
  const RunContext resumed{.on_progress = [&](const Step& /*step*/) { ++epochs; },
                           .resume = std::make_shared<Checkpoint>(saved[2])};
  EXPECT_EQ(Train({values}, "map: [9, 7]", 8, {}, resumed), whole);
  EXPECT_EQ(epochs, 5);
}

TEST(OnlineSom, StepMatchesOneWorkedOutByHand) {
  // Unit 1 wins the row 1.2. The others are at distance 1, so h = exp(-1/2) = 0.60653.
  const Matrix row = MatrixOf({{1.2F}});
  const Matrix start = MatrixOf({{0}, {1}, {2}});
  const std::string spec = "map: [3] mode: MODE_ONLINE rate { end: 0.5 } ";
  EXPECT_THAT(ValuesOf(Train({row}, spec + "radius { end: 1 }", 1, start)),
              Pointwise(FloatNear(1e-5), {0.363918F, 1.1F, 1.757388F}));
  EXPECT_THAT(ValuesOf(Train({row}, spec + "radius { end: 1 } neighborhood: NEIGHBORHOOD_BUBBLE", 1,
                             start)),
              Pointwise(FloatNear(1e-6), {0.6F, 1.1F, 1.6F}));
  EXPECT_THAT(ValuesOf(Train({row}, spec + "radius { start: 0 }", 2, start)),
              Pointwise(FloatNear(1e-6), {0.0F, 1.15F, 2.0F}));
}

TEST(OnlineSom, StepLeavesTheFeaturesThatARowLacks) {
  const Matrix row = MatrixOf({{kGap, 4}});
  EXPECT_THAT(
      ValuesOf(Train({row}, "map: [1] mode: MODE_ONLINE rate { end: 0.5 }", 1, MatrixOf({{7, 2}}))),
      ElementsAre(7, 3));
}

TEST(OnlineSom, CosineStepKeepsUnitsAtLengthOne) {
  const Matrix row = MatrixOf({{0, 1}});
  const Matrix map =
      Train({row}, "map: [1] mode: MODE_ONLINE distance: DISTANCE_COSINE rate { end: 0.5 }", 1,
            MatrixOf({{10, 0}}));
  EXPECT_THAT(ValuesOf(map), testing::Each(FloatNear(std::numbers::sqrt2_v<float> / 2, 1e-6)));
}

TEST(OnlineSom, RatesFollowTheDefinitionOnEveryLattice) {
  for (const std::string& text : kLattices) {
    for (const auto kind : {v1::NEIGHBORHOOD_GAUSSIAN, v1::NEIGHBORHOOD_BUBBLE}) {
      auto spec = Parse<v1::SomSpec>(text);
      spec.set_neighborhood(kind);
      const Lattice lattice(spec);
      const NeighborhoodTable table({lattice, kind, 2});
      std::vector<float> rates(lattice.units());
      for (int winner = 0; winner < lattice.units(); ++winner) {
        table.Rates(winner, 0.5, rates.data());
        for (int unit = 0; unit < lattice.units(); ++unit)
          ASSERT_NEAR(rates[unit], 0.5 * PlainWeight(spec, winner, unit, 2), 1e-6) << text;
      }
    }
  }
}

TEST(Lattice, HexagonalTwoByTwoHasFiveTouchingPairs) {
  const Lattice lattice(Parse<v1::SomSpec>("map: [2, 2]"));
  std::vector<float> squared;
  for (int a = 0; a < 4; ++a) {
    for (int b = 0; b < a; ++b)
      squared.push_back(
          static_cast<float>(lattice.SquaredDistance(lattice.CellOf(a), lattice.CellOf(b))));
  }
  EXPECT_THAT(squared, testing::UnorderedElementsAre(1, 1, 1, 1, 1, 3));
}

TEST(Lattice, InnerUnitsHaveSixOrEightNeighbors) {
  for (const auto& [text, expected] : {std::pair("map: [11, 7]", 6), std::pair("map: [5, 8]", 6),
                                       std::pair("map: [5, 4] lattice: LATTICE_KIND_RECT", 8)}) {
    const Lattice lattice(Parse<v1::SomSpec>(text));
    for (int unit = 0; unit < lattice.units(); ++unit) {
      const Lattice::Cell cell = lattice.CellOf(unit);
      EXPECT_EQ(lattice.UnitAt(cell), unit);
      EXPECT_EQ(cell[0] + cell[1] * lattice.side(0), unit);
      const bool inner =
          cell[0] % (lattice.side(0) - 1) != 0 && cell[1] % (lattice.side(1) - 1) != 0;
      EXPECT_EQ(lattice.Neighbors(unit).size() == expected, inner) << text << " unit " << unit;
    }
  }
}

TEST(UMatrix, ShowsARidgeAcrossAToroidsSeam) {
  auto codebook = Parse<v1::Codebook>(
      "som { map: [4, 4] lattice: LATTICE_KIND_RECT toroid: true } vectors { width: 1 }");
  for (int unit = 0; unit < 16; ++unit)
    codebook.mutable_vectors()->add_values(unit % 4 == 3 ? 1 : 0);
  const std::vector<double> heights = UMatrix(codebook);
  EXPECT_THAT(std::vector(heights.begin(), heights.begin() + 4),
              ElementsAre(3.0 / 8, 0, 3.0 / 8, 6.0 / 8));
}

TEST(PrincipalStart, LiesCenteredAndScaledInThePlaneOfTheTwoGreatestSpreads) {
  const Matrix axes = MatrixOf(
      {{2 / 3.F, 2 / 3.F, 1 / 3.F}, {-2 / 3.F, 1 / 3.F, 2 / 3.F}, {1 / 3.F, -2 / 3.F, 2 / 3.F}});
  constexpr std::array<float, 3> kSpreads = {10, 3, 1};
  Matrix corners(8, 3, 100);
  for (int i = 0; i < 8 * 3; ++i) {
    const int axis = i % 3;
    for (int f = 0; f < 3; ++f)
      corners[i / 3][f] += (i / 3 >> axis & 1 ? kSpreads[axis] : -kSpreads[axis]) * axes[axis][f];
  }
  const Matrix start =
      Must(PlanMap({corners}, Parse<v1::SomSpec>("map: [5, 3] lattice: LATTICE_KIND_RECT"), {}, 1,
                   {}, {}))
          .start;
  for (int unit = 0; unit < 15; ++unit) {
    const std::array<double, 3> expected = {5.0 * std::abs(unit % 5 - 2),
                                            3.0 * std::abs(unit / 5 - 1), 0};
    for (int axis = 0; axis < 3; ++axis) {
      double along = 0;
      for (int f = 0; f < 3; ++f) along += (start[unit][f] - 100) * axes[axis][f];
      EXPECT_NEAR(std::abs(along), expected[axis], 1e-3);
    }
  }
}

}  // namespace
}  // namespace somkit
