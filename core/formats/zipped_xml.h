// Streams one XML file out of a zip archive.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/formats/input.h"

namespace somkit {

// Names come without their namespace prefix.
struct XmlHandler {
  // Looks up an attribute of the element; empty if it is absent.
  using Attribute = std::function<Text(Text name)>;

  std::function<void(Text element, const Attribute&)> start;
  // `text` is what came since the last tag.
  std::function<void(Text element, Text text)> end = [](Text /*element*/, Text /*text*/) {};
};

class ZippedXml {
 public:
  // Reads the archive's entry `path`; one that is absent counts as empty. `input` must be able to
  // seek, must outlive this, and serves one entry at a time.
  static StatusOr<std::unique_ptr<ZippedXml>> Open(Input& input, const std::string& path,
                                                   XmlHandler handler);
  // Opens the entry and reads all of it.
  static Status ReadAll(Input& input, const std::string& path, XmlHandler handler);
  virtual ~ZippedXml() = default;

  // Passes some more of the entry to the handler. Returns false at its end.
  virtual StatusOr<bool> Advance() = 0;
};

}  // namespace somkit
