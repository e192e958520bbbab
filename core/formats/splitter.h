// Splits delimited text into records and cells.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "core/table/cells.h"

namespace somkit {

// Takes any line ends, and quotes as in RFC 4180. Spaces around a cell are dropped.
class Splitter {
 public:
  // `delimiter` is no quote or line end. A space stands for any run of spaces and tabs. `line` is
  // that of the first record.
  Splitter(Text text, char delimiter, int64_t line = 1);

  // Appends the next record's cells, which live as long as the text and the splitter. Returns false
  // at the end of the text.
  bool Next(std::vector<Text>& cells);
  // A quicker way through records of one line and `width` cells, not all empty. Returns how many it
  // appended. It may append some cells of the record after them, which Next must then finish.
  int64_t NextUsual(size_t width, std::vector<Text>& cells);

  // Of the record that was read last.
  int64_t line() const { return record_line_; }
  bool open_quote() const { return open_quote_; }
  // What has not been read yet.
  Text rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }

 private:
  bool IsPadding(char c) const { return (c == ' ' || c == '\t') && (c != delimiter_ || c == ' '); }
  Text Plain();
  Text InQuotes();

  const char* at_;
  const char* end_;
  char delimiter_;
  std::array<bool, 256> ends_cell_ = {};
  int64_t line_;
  int64_t record_line_ = 0;
  bool open_quote_ = false;
  std::deque<std::string> rewritten_;
};

// The line ends in `text`.
int64_t CountLines(Text text);

}  // namespace somkit
