#include "core/table/survey.h"

#include <cmath>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "core/base/random.h"
#include "core/base/vectorize.h"
#include "core/table/amount.h"

namespace somkit {
namespace {

// Two passes over rows that are in cache: sums and extremes, then squares about the mean.
SOMKIT_VECTORIZED void Measure(const double* __restrict values, std::span<const float> weights,
                               int64_t width, double* __restrict weight, double* __restrict mean,
                               double* __restrict squares, double* __restrict min,
                               double* __restrict max) {
  for (size_t i = 0; i < weights.size(); ++i) {
    const double w = weights[i];
    for (int64_t f = 0; f < width; ++f) {
      const double value = values[i * width + f];
      weight[f] += std::isnan(value) ? 0 : w;
      mean[f] += std::isnan(value) ? 0 : w * value;
    }
    for (int64_t f = 0; f < width && w > 0; ++f) {
      const double value = values[i * width + f];
      min[f] = value < min[f] ? value : min[f];
      max[f] = value > max[f] ? value : max[f];
    }
  }
  for (int64_t f = 0; f < width; ++f) mean[f] /= weight[f] > 0 ? weight[f] : 1;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double w = weights[i];
    for (int64_t f = 0; f < width; ++f) {
      const double deviation = values[i * width + f] - mean[f];
      squares[f] += std::isnan(deviation) ? 0 : w * deviation * deviation;
    }
  }
}

ColumnTally Tally(const TableView& table, int column, const ValueReader& reader) {
  ColumnTally tally;
  if (table.Column(column) == nullptr) return {.numbers = table.rows()};
  const auto offset = [&](int64_t row) {
    return table.Number(row, column) - static_cast<double>(table.first_row() + row);
  };
  int64_t counted = 0;
  while (counted < table.rows() && offset(counted) == offset(0)) ++counted;
  if (counted == table.rows()) tally.counts_from = offset(0);

  std::vector<double> values(table.rows());
  table.ReadNumbers(0, table.rows(), std::span(&column, 1), values.data());
  tally.numbers = std::ranges::count_if(values, [](double value) { return !std::isnan(value); });
  for (int64_t row = 0; row < table.rows() && tally.numbers < table.rows(); ++row) {
    if (reader.IsWord(table, row, column) && ++tally.words == 1) {
      tally.first_word = NotANumber(table, row, column);
      tally.nearly_number = IsNearlyNumber(table.Cell(row, column));
    }
  }
  return tally;
}

StatusOr<Survey> SurveyChunk(const TableView& table, std::span<const int> columns, int weight,
                             const ValueReader& reader) {
  std::vector<float> weights(table.rows(), 1);
  for (int64_t row = 0; row < table.rows() && weight >= 0; ++row) {
    ASSIGN_OR_RETURN(weights[row], reader.Weight(table, row, weight));
  }
  Survey survey{.moments = Moments(columns.size())};
  const int64_t block = std::min(table.rows(), RowsPerRead(std::ssize(columns)));
  Buffer<double> values(block * columns.size());
  for (int64_t begin = 0; begin < table.rows(); begin += block) {
    const int64_t end = std::min(table.rows(), begin + block);
    reader.Read(table, begin, end, columns, values.data());
    survey.moments.Add(values.data(), std::span(weights).subspan(begin, end - begin));
  }
  for (const int column : columns) survey.tallies.push_back(Tally(table, column, reader));
  return survey;
}

void Merge(Survey& total, const Survey& next) {
  total.moments.Merge(next.moments);
  for (size_t i = 0; i < total.tallies.size(); ++i) {
    ColumnTally& tally = total.tallies[i];
    tally.numbers += next.tallies[i].numbers;
    if (tally.words == 0) tally.nearly_number = next.tallies[i].nearly_number;
    tally.words += next.tallies[i].words;
    tally.first_word.Update(next.tallies[i].first_word);
    if (tally.counts_from != next.tallies[i].counts_from) tally.counts_from.reset();
  }
}

double LowerMedian(std::vector<double>& values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Whether `extreme` lies more than 10^7 typical deviations from the median: float has 7 digits.
StatusOr<bool> Flattens(const TableSource& source, int column, double extreme,
                        const ValueReader& reader) {
  std::vector<double> sample;
  for (const int64_t chunk : Sample(source.chunks(), 4)) {
    RETURN_IF_ERROR(source.With(chunk, [&](const TableView& table) {
      for (const int64_t row : Sample(table.rows(), 256)) {
        reader.Read(table, row, row + 1, std::span(&column, 1), &sample.emplace_back());
      }
      return OkStatus();
    }));
  }
  std::erase_if(sample, [&](double value) { return std::isnan(value) || value == extreme; });
  if (sample.empty()) return false;
  const double median = LowerMedian(sample);
  for (double& value : sample) value = std::abs(value - median);
  std::erase(sample, 0.0);
  return !sample.empty() && std::abs(extreme - median) > 1e7 * LowerMedian(sample);
}

}  // namespace

Moments::Moments(size_t columns)
    : weight(columns),
      mean(columns),
      squares(columns),
      min(columns, kInfinity),
      max(columns, -kInfinity) {}

void Moments::Add(const double* values, std::span<const float> weights) {
  Moments block(mean.size());
  Measure(values, weights, std::ssize(mean), block.weight.data(), block.mean.data(),
          block.squares.data(), block.min.data(), block.max.data());
  Merge(block);
}

void Moments::Merge(const Moments& other) {
  for (size_t f = 0; f < mean.size(); ++f) {
    if (other.weight[f] == 0) continue;
    const double share = other.weight[f] / (weight[f] + other.weight[f]);
    const double shift = other.mean[f] - mean[f];
    squares[f] += other.squares[f] + weight[f] * share * shift * shift;
    mean[f] += share * shift;
    weight[f] += other.weight[f];
    min[f] = std::min(min[f], other.min[f]);
    max[f] = std::max(max[f], other.max[f]);
  }
}

Moments MomentsOf(const Rows& rows) {
  Moments moments(rows.width());
  const int64_t block = RowsPerRead(rows.width());
  const std::vector<float> ones(block, 1);
  for (int64_t begin = 0; begin < rows.size(); begin += block) {
    const DoubleMatrix values(rows.values.Slice(begin, std::min(rows.size(), begin + block)));
    moments.Add(values.data(), rows.weights.empty() ? std::span(ones).first(values.rows())
                                                    : rows.weights.subspan(begin, values.rows()));
  }
  return moments;
}

StatusOr<Survey> SurveyColumns(const TableSource& source, std::span<const int> columns, int weight,
                               const ValueReader& reader, const RunContext& run) {
  // Chunks are surveyed in waves, which bounds memory, and merged in order, which fixes the bits.
  const int64_t wave = std::clamp<int64_t>((1 << 18) / std::ssize(columns), ThreadCount(), 4096);
  std::optional<Survey> total;
  for (int64_t first = 0; first < source.chunks(); first += wave) {
    std::vector<std::optional<Survey>> parts(std::min(wave, source.chunks() - first));
    RETURN_IF_ERROR(run.TryParallel(std::ssize(parts), [&](int64_t i) {
      return source.With(first + i, [&](const TableView& table) -> Status {
        ASSIGN_OR_RETURN(parts[i], SurveyChunk(table, columns, weight, reader));
        return OkStatus();
      });
    }));
    for (std::optional<Survey>& part : parts) {
      if (total) {
        Merge(*total, *part);
      } else {
        total = std::move(part);
      }
    }
  }
  return *std::move(total);
}

Status CheckRange(const TableSource& source, const Survey& survey, size_t i, int column,
                  bool scaled, const ValueReader& reader) {
  const double low = survey.moments.min[i];
  const double high = survey.moments.max[i];
  const double extreme = std::abs(low) > std::abs(high) ? low : high;
  // Unscaled values must leave room in a float for their differences; any value for its square.
  bool fault = std::abs(extreme) > (scaled ? 1e150 : 1e37);
  // Small values are exempt: probabilities, for one, often span more than seven digits.
  if (!fault && scaled && high - low >= 1e6) {
    ASSIGN_OR_RETURN(fault, Flattens(source, column, extreme, reader));
  }
  for (int64_t chunk = 0; fault && chunk < source.chunks(); ++chunk) {
    RETURN_IF_ERROR(source.With(chunk, [&](const TableView& table) {
      std::vector<double> values(table.rows());
      reader.Read(table, 0, table.rows(), std::span(&column, 1), values.data());
      const int64_t row = std::ranges::find(values, extreme) - values.begin();
      return row < table.rows() ? TooExtreme(table, row, column) : OkStatus();
    }));
  }
  return OkStatus();
}

StatusOr<std::vector<std::pair<std::string, int64_t>>> CountCategories(const TableSource& source,
                                                                       int column,
                                                                       const ValueReader& reader,
                                                                       const RunContext& run) {
  std::mutex mutex;
  absl::flat_hash_map<std::string, int64_t> counts;
  RETURN_IF_ERROR(run.TryParallel(source.chunks(), [&](int64_t chunk) {
    return source.With(chunk, [&](const TableView& table) {
      absl::flat_hash_map<std::string, int64_t> own;
      for (int64_t row = 0; row < table.rows(); ++row) ++own[reader.Category(table, row, column)];
      const std::scoped_lock lock(mutex);
      for (const auto& [category, count] : own) counts[category] += count;
      if (std::ssize(counts) <= run.limits.columns) return OkStatus();
      return absl::ResourceExhaustedError(Cat("column ", Quoted(table.Name(column)), " has over ",
                                              run.limits.columns, " categories (--max-columns)"));
    });
  }));
  counts.erase("");
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, NaturalLess, [](const auto& entry) -> auto& { return entry.first; });
  return sorted;
}

}  // namespace somkit
