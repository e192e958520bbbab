// The commands that need no service.
#include <cmath>

#include "client/cli/data_flags.h"
#include "client/cli/output.h"
#include "core/relevance/generate.h"

namespace somkit {
namespace {

// Shows gaps as empty cells, and numbers plainly unless they are written so already, as 007 is.
void Normalize(v1::Column& column) {
  for (int i = 0; i < column.strings_size(); ++i) {
    std::string& cell = *column.mutable_strings(i);
    if (column.doubles().empty() ? IsGap(cell)
                                 : std::isnan(column.doubles(i)) && IsNumericGap(cell))
      cell.clear();
    if (!column.doubles().empty() && !std::isnan(column.doubles(i)) &&
        cell.find_first_not_of("+-0123456789") != std::string::npos) {
      cell = FormatNumber(column.doubles(i));
    }
  }
}

Status Read(const DataFlags& data) {
  if (data.Stored())
    return UsageError("read takes files; for a stored dataset, use somkit datasets show");
  const ChunkSink print = CsvPrinter();
  return data.Chunks(/*blank=*/true)([&](v1::Table chunk) {
    for (v1::Column& column : *chunk.mutable_columns()) Normalize(column);
    return print(std::move(chunk));
  });
}

}  // namespace

void AddFileCommands(Commands& commands) {
  const auto data = std::make_shared<DataFlags>();
  data->AddTo(*commands.Add(commands.app, "read",
                            "Print a table as somkit understands it, as plain CSV",
                            "read sales.xlsx --sheet 2", [=] { return Read(*data); }));

  const auto flags = std::make_shared<std::pair<std::string, uint64_t>>("", 1);
  CLI::App& generate = *commands.Add(
      commands.app, "generate", "Print a test table, as CSV",
      "generate waveform --seed 2 > waves.csv", [=] {
        StatusOr<v1::Table> table = Generate(flags->first, flags->second);
        return table.ok() ? CsvPrinter()(*std::move(table)) : UsageError(table.status().message());
      });
  generate.add_option("TABLE", flags->first, "data01 to data05, or waveform")
      ->required()
      ->type_name("");
  generate.add_option("--seed", flags->second, "Default: 1");
}

}  // namespace somkit
