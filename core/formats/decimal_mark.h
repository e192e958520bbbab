// Tells a file's decimal mark, and the cells that leave it in doubt.
#pragma once

#include <string>

#include "core/base/status.h"
#include "core/formats/options.h"
#include "core/formats/sample.h"

namespace somkit {

// The mark, or kUnsettled if the rows do not show it and a point will do.
StatusOr<char> ChooseDecimal(const std::string& source, std::span<const Record> rows,
                             char delimiter, const ReadOptions& options);

// Watches the whole file for the cells that its first rows could not rule out.
class DecimalGuard {
 public:
  DecimalGuard() = default;
  DecimalGuard(char decimal, char delimiter, const ReadOptions& options);

  // Whether any cell of `text` might fail the check.
  bool Concerns(Text text) const;
  Status Check(Text cell) const;

 private:
  bool points_ = false;
  std::vector<std::string> split_markers_;  // As when --missing -99,9 gave -99 and 9.
};

}  // namespace somkit
