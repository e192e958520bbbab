#include "client/cli/summary.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/output.h"
#include "core/som/fit.h"

namespace somkit {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr int kMostShown = 8;

Value NumberValue(double number) {
  Value value;
  if (std::isfinite(number)) {
    value.set_number_value(number);
  } else {
    value.set_null_value(google::protobuf::NULL_VALUE);
  }
  return value;
}

void AddRows(const TableView& table, google::protobuf::ListValue& rows) {
  for (int64_t i = 0; i < table.rows(); ++i) {
    auto& fields = *rows.add_values()->mutable_struct_value()->mutable_fields();
    for (int j = 0; j < table.width(); ++j) {
      Value& cell = fields[table.Name(j)] =
          NumberValue(ParseNumber(table.Cell(i, j)).value_or(kGap));
      if (table.HasStrings(j)) cell.set_string_value(table.Cell(i, j));
    }
  }
}

std::string TraitsText(const v1::Cluster& cluster) {
  std::string text = absl::StrFormat("%.1f%% of rows", 100 * cluster.share());
  for (int i = 0; i < std::min(cluster.traits_size(), 5); ++i) {
    const v1::Trait& trait = cluster.traits(i);
    absl::StrAppendFormat(&text, "%s %s %.5g to %.5g", i == 0 ? ":" : ",", trait.feature(),
                          trait.low(), trait.high());
  }
  return text + (cluster.traits_size() > 5 ? ", ..." : "");
}

}  // namespace

std::string SummaryText(const v1::Summary& summary) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::Figure& figure : summary.figures()) {
    if (rows.size() == size_t{2} * kMostShown) break;
    const bool whole = figure.value() == std::trunc(figure.value());
    rows.push_back(
        {"  " + absl::StrReplaceAll(figure.name(), {{"_", " "}}),
         whole ? FormatNumber(figure.value()) : absl::StrFormat("%.4g", figure.value())});
  }
  std::string relevant;
  for (int i = 0;
       i < std::min(summary.relevance_size(), kMostShown) && summary.relevance(i).value() > 0;
       ++i) {
    absl::StrAppendFormat(&relevant, "%s%s %.2g", i > 0 ? ", " : "", summary.relevance(i).name(),
                          summary.relevance(i).value());
  }
  if (!relevant.empty()) rows.push_back({"  most relevant", relevant});
  for (const v1::Cluster& cluster : summary.clusters()) {
    if (summary.clusters_size() > 1 && cluster.id() < 40)
      rows.push_back({Cat("  cluster ", cluster.id()), TraitsText(cluster)});
  }
  return Aligned(rows);
}

std::string FlatJson(const google::protobuf::Message& message, const v1::Summary& summary,
                     const std::vector<v1::Table>& result) {
  Struct json;
  if (!google::protobuf::util::JsonStringToMessage(ToJson(message), &json).ok())
    return ToJson(message);
  auto& fields = *json.mutable_fields();
  if (fields.contains("summary")) {
    fields["rows"] = NumberValue(static_cast<double>(summary.rows()));
    fields["features"] = NumberValue(summary.features());
    fields["train_seconds"] = NumberValue(summary.train_seconds());
    for (const v1::Figure& figure : summary.figures())
      fields[figure.name()] = NumberValue(figure.value());
  }
  for (const v1::Table& chunk : result) {
    if (const StatusOr<TableView> table = TableView::Of(chunk); table.ok())
      AddRows(*table, *fields["result"].mutable_list_value());
  }
  return ToJson(json);
}

std::string Picture(const v1::StoredModel& model) {
  // Viridis, in the 256 colours that every terminal has.
  constexpr std::array kColors = {53, 54, 60, 61, 25, 31, 30, 36, 72, 78, 113, 149, 185, 226};
  constexpr int kMostCells = 32;
  if (!model.codebook().has_som()) return "";
  const Lattice lattice(model.codebook().som());
  const std::vector<double> heights = UMatrix(model.codebook());
  const auto [low, high] = std::ranges::minmax(heights);
  // A character is two square pixels, one above the other; small maps get several per unit.
  const double zoom =
      std::min(4.0, 2.0 * kMostCells / std::max(lattice.side(0), 2 * lattice.side(1)));
  const double scale = zoom >= 1 ? std::floor(zoom) : zoom;
  const auto color = [&](int x, int y) {
    const int row = std::min(static_cast<int>(y / scale), lattice.side(1) - 1);
    const int column = std::clamp(
        static_cast<int>(x / scale - (scale > 1 ? lattice.Shift(row) : 0)), 0, lattice.side(0) - 1);
    const double height =
        high > low ? (heights[lattice.UnitAt({column, row})] - low) / (high - low) : 0;
    return kColors[std::lround(height * (kColors.size() - 1))];
  };
  std::string text;
  for (int y = 0; y < lattice.side(1) * scale; y += 2) {
    text += "  ";
    for (int x = 0; x < lattice.side(0) * scale; ++x)
      absl::StrAppendFormat(&text, "\x1b[38;5;%d;48;5;%dm▀", color(x, y), color(x, y + 1));
    text += "\x1b[0m\n";
  }
  return text + "  Dark areas are clusters; bright ridges part them.\n";
}

}  // namespace somkit
