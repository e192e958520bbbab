#include "core/formats/zipped_xml.h"

#include <archive.h>
#include <archive_entry.h>
#include <expat.h>

#include <array>

namespace somkit {
namespace {

Text LocalName(Text name) { return name.substr(name.find(':') + 1); }

class Entry : public ZippedXml {
 public:
  Entry(Input& input, XmlHandler handler) : input_(input), handler_(std::move(handler)) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), Start, End);
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      std::string& gathered = static_cast<Entry*>(self)->text_;
      if (gathered.size() < kMostBuffered) gathered.append(text, size);
    });
  }

  Status Find(const std::string& path) {
    RETURN_IF_ERROR(input_.Seek(0));
    archive_read_support_format_zip_streamable(archive_.get());
    const auto read = [](archive* /*unused*/, void* self, const void** block) -> la_ssize_t {
      Entry& entry = *static_cast<Entry*>(self);
      *block = entry.packed_.data();
      const StatusOr<size_t> count = entry.input_.Read(entry.packed_.data(), entry.packed_.size());
      return count.ok() ? static_cast<la_ssize_t>(*count) : -1;
    };
    if (archive_read_open(archive_.get(), this, nullptr, read, nullptr) != ARCHIVE_OK)
      return Damaged();
    for (archive_entry* entry = nullptr;;) {
      const int code = archive_read_next_header(archive_.get(), &entry);
      if (code == ARCHIVE_EOF) return OkStatus();
      if (code < ARCHIVE_WARN) return Damaged();
      const char* name = archive_entry_pathname(entry);
      found_ = name != nullptr && name == path;
      if (found_) return OkStatus();
      // Skipping an entry of unstated size would unpack it without any limit.
      for (bool more = archive_entry_size_is_set(entry) == 0; more;) {
        ASSIGN_OR_RETURN(more, Unpack());
      }
    }
  }

  StatusOr<bool> Advance() override {
    if (!found_) return false;
    ASSIGN_OR_RETURN(const size_t count, Unpack());
    found_ = count > 0;
    if (XML_Parse(parser_.get(), unpacked_.data(), static_cast<int>(count), found_ ? 0 : 1) !=
        XML_STATUS_OK) {
      return input_.Fault("the workbook is damaged: ",
                          XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }
    return found_;
  }

 private:
  static void Start(void* self, const char* name, const char** attributes) {
    Entry& entry = *static_cast<Entry*>(self);
    entry.text_.clear();
    entry.handler_.start(LocalName(name), [attributes](Text wanted) {
      for (const char** pair = attributes; *pair != nullptr; pair += 2) {
        if (LocalName(pair[0]) == wanted) return Text(pair[1]);
      }
      return Text();
    });
  }

  static void End(void* self, const char* name) {
    Entry& entry = *static_cast<Entry*>(self);
    entry.handler_.end(LocalName(name), entry.text_);
    entry.text_.clear();
  }

  StatusOr<size_t> Unpack() {
    const la_ssize_t count = archive_read_data(archive_.get(), unpacked_.data(), unpacked_.size());
    if (count < 0) return Damaged();
    RETURN_IF_ERROR(
        CheckUnpacking(input_.name(), archive_filter_bytes(archive_.get(), -1), total_ += count));
    return count;
  }

  Status Damaged() const {
    const char* cause = archive_error_string(archive_.get());
    return input_.Fault("the workbook is damaged: ", cause != nullptr ? cause : "it is cut short");
  }

  Input& input_;
  XmlHandler handler_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::array<char, 1 << 16> packed_ = {};
  std::array<char, 1 << 14> unpacked_ = {};
  std::string text_;
  int64_t total_ = 0;
  bool found_ = false;
};

}  // namespace

StatusOr<std::unique_ptr<ZippedXml>> ZippedXml::Open(Input& input, const std::string& path,
                                                     XmlHandler handler) {
  auto entry = std::make_unique<Entry>(input, std::move(handler));
  RETURN_IF_ERROR(entry->Find(path));
  return entry;
}

Status ZippedXml::ReadAll(Input& input, const std::string& path, XmlHandler handler) {
  ASSIGN_OR_RETURN(const std::unique_ptr<ZippedXml> entry, Open(input, path, std::move(handler)));
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, entry->Advance());
  }
  return OkStatus();
}

}  // namespace somkit
