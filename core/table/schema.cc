#include "core/table/schema.h"

#include <cmath>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "core/table/survey.h"

namespace somkit {
namespace {

// Fewer rows than this may count 1, 2, 3 by chance.
constexpr int64_t kFewestRowNumbers = 20;

using SetAside = std::map<std::string, std::vector<std::string>>;  // Names, by reason.

std::vector<std::string> ToVector(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return {names.begin(), names.end()};
}

// The columns that may become features, judged by their names alone.
StatusOr<std::vector<int>> Candidates(const TableView& table, const v1::DataOptions& options,
                                      SetAside& aside) {
  ASSIGN_OR_RETURN(const std::vector<int> excluded, table.Find(ToVector(options.exclude())));
  ASSIGN_OR_RETURN(const std::vector<int> named, table.Find(ToVector(options.columns())));
  ASSIGN_OR_RETURN(const int label, OptionalColumn(table, options.label()));
  ASSIGN_OR_RETURN(const int weight, OptionalColumn(table, options.weight()));
  absl::flat_hash_set<int> taken(excluded.begin(), excluded.end());
  std::vector<int> columns;
  for (const int column : named) {
    if (column == label)
      return Invalid(Quoted(options.label()), " is both the label and a feature");
    if (taken.insert(column).second) columns.push_back(column);
  }
  for (int column = 0; column < table.width() && named.empty(); ++column) {
    if (taken.contains(column) || column == label || column == weight) continue;
    if (table.Column(column) != nullptr && table.Column(column)->auxiliary()) {
      aside["not a measurement"].push_back(table.Name(column));
    } else if (NamedAsLabel(table.Name(column))) {
      aside["by name"].push_back(table.Name(column));
    } else {
      columns.push_back(column);
    }
  }
  return columns;
}

// A column that was chosen by its alias, such as an FCS marker, goes by that from then on.
std::string NameAsGiven(const TableView& table, int column, const v1::DataOptions& options) {
  const v1::Column* own = table.Column(column);
  const bool by_alias =
      own != nullptr && !own->alias().empty() &&
      std::ranges::count(options.columns(), own->alias()) > 0 &&
      table.Find(std::span(&own->alias(), 1)).value_or(std::vector<int>()) == std::vector{column};
  return by_alias ? own->alias() : table.Name(column);
}

// Why a column is not a feature by default, or null if it is one.
const char* ReasonToSetAside(const Survey& survey, size_t i, int64_t rows) {
  const ColumnTally& tally = survey.tallies[i];
  if (!survey.IsNumeric(i) && tally.words > 0) return "text";
  if (survey.moments.weight[i] == 0) return "empty";
  const bool counts = tally.counts_from == 0 || tally.counts_from == 1;
  return counts && rows >= kFewestRowNumbers && survey.tallies.size() > 1 ? "row numbers" : nullptr;
}

void SetScaling(const Moments& moments, size_t i, const v1::DataOptions& options, bool may_center,
                v1::Feature& feature) {
  const bool constant = moments.min[i] == moments.max[i];
  const double mean = constant ? moments.min[i] : moments.mean[i];
  const double deviation = constant ? 0 : std::sqrt(moments.squares[i] / moments.weight[i]);
  if (options.scale() == v1::SCALE_NONE) {
    // Floats lose digits far from the origin. A round shift, which is 0 for usual data, keeps them
    // and changes no distance.
    const double grid = std::exp2(std::ceil(std::log2(64 * deviation)));
    const double shift = deviation > 0 ? std::round(mean / grid) * grid : mean;
    feature.set_center(may_center ? shift : 0);
    feature.set_scale(1);
  } else if (options.scale() == v1::SCALE_RANGE) {
    feature.set_center(moments.min[i]);
    feature.set_scale(moments.max[i] - moments.min[i]);
  } else {
    feature.set_center(mean);
    feature.set_scale(deviation);
  }
  feature.set_mean(feature.scale() > 0 ? (mean - feature.center()) / feature.scale() : 0);
}

Status AddCategories(const TableSource& source, const v1::Feature& column, const RunContext& run,
                     v1::Schema& schema) {
  ASSIGN_OR_RETURN(const auto categories,
                   CountCategories(source, column.position(), ValueReader(schema), run));
  if (categories.empty()) return Invalid("column ", Quoted(column.column()), " has no values");
  double present = 0;
  for (const auto& [category, count] : categories) present += static_cast<double>(count);
  for (const auto& [category, count] : categories) {
    v1::Feature& feature = *schema.add_features() = column;
    feature.set_category(category);
    feature.set_scale(1);
    feature.set_mean(static_cast<double>(count) / present);
  }
  return OkStatus();
}

std::string Describe(const SetAside& aside) {
  std::string text;
  for (const auto& [reason, names] : aside) {
    text += Cat(text.empty() ? "Set aside: " : "; ", QuotedList(names), " (", reason, ")");
  }
  return text.empty() ? text : text + ".";
}

}  // namespace

StatusOr<v1::Schema> ChooseSchema(const TableSource& source, const v1::DataOptions& options,
                                  bool unit_length, const RunContext& run,
                                  std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(const v1::Table first, source.read(0));
  ASSIGN_OR_RETURN(const TableView table, TableView::Of(first));
  SetAside aside;
  ASSIGN_OR_RETURN(const std::vector<int> columns, Candidates(table, options, aside));
  if (columns.empty()) return Invalid("no column is left to be a feature. ", Describe(aside));
  ASSIGN_OR_RETURN(const int weight, OptionalColumn(table, options.weight()));

  v1::Schema schema;
  schema.set_table_width(table.width());
  *schema.mutable_missing() = options.missing();
  schema.set_asinh(options.asinh());
  schema.set_unit_length(unit_length);
  schema.set_positional(!table.named());
  const ValueReader reader(schema);
  ASSIGN_OR_RETURN(const Survey survey, SurveyColumns(source, columns, weight, reader, run));
  std::vector<std::string> names;
  for (size_t i = 0; i < columns.size(); ++i) {
    v1::Feature feature;
    feature.set_column(NameAsGiven(table, columns[i], options));
    feature.set_position(columns[i]);
    if (survey.IsNumeric(i)) RETURN_IF_ERROR(survey.tallies[i].first_word);
    if (const char* reason = ReasonToSetAside(survey, i, source.rows());
        reason != nullptr && options.columns().empty()) {
      aside[reason].push_back(feature.column());
      continue;
    }
    names.push_back(feature.column());
    if (!survey.IsNumeric(i) || survey.moments.weight[i] == 0) {
      RETURN_IF_ERROR(AddCategories(source, feature, run, schema));
      continue;
    }
    const bool scaled = options.scale() != v1::SCALE_NONE;
    RETURN_IF_ERROR(CheckRange(source, survey, i, columns[i], scaled, reader));
    SetScaling(survey.moments, i, options, /*may_center=*/!unit_length, feature);
    *schema.add_features() = std::move(feature);
  }
  if (schema.features().empty()) {
    return Invalid("the table has no numeric column to be a feature. ", Describe(aside),
                   " Name text columns with --columns to encode them.");
  }
  RETURN_IF_ERROR(table.Find(names).status());
  if (!aside.empty()) notes.push_back(Describe(aside));
  return schema;
}

bool NamedAsLabel(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return lower == "class" || lower == "label" || lower == "target" || lower == "id";
}

v1::Schema IdentitySchema(const std::vector<std::string>& columns) {
  v1::Schema schema;
  schema.set_table_width(static_cast<int>(columns.size()));
  for (const std::string& column : columns) {
    v1::Feature& feature = *schema.add_features();
    feature.set_column(column);
    feature.set_position(schema.features_size() - 1);
    feature.set_scale(1);
  }
  return schema;
}

std::string FeatureName(const v1::Feature& feature) {
  return feature.category().empty() ? feature.column()
                                    : feature.column() + "=" + feature.category();
}

StatusOr<int> OptionalColumn(const TableView& table, const std::string& name) {
  if (name.empty()) return -1;
  ASSIGN_OR_RETURN(const std::vector<int> found, table.Find(std::span(&name, 1)));
  return found[0];
}

}  // namespace somkit
