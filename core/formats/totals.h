#pragma once

#include <string>

namespace somkit {

// Takes off a spreadsheet's closing rows of totals, which would train as extreme rows, with any
// remarks under them. Returns whether there were any.
bool DropTotals(std::string& text, char delimiter);

}  // namespace somkit
