// A libFuzzer target for each parser, and for the model loader. SOMKIT_FUZZ_TARGET names one.
#include <archive.h>
#include <archive_entry.h>

#include <map>

#include "absl/strings/str_split.h"
#include "core/formats/csv_writer.h"
#include "core/formats/read.h"
#include "core/formats/readers.h"
#include "core/model/exchange.h"
#include "core/model/model.h"
#include "core/report/report.h"

namespace somkit {
namespace {

using Target = std::function<Status(const std::string&)>;

// Every chunk must be a well-formed table. Sparse formats can be vast, so few chunks are taken.
ChunkSink Checker() {
  return [chunks = 0](const v1::Table& chunk) mutable {
    const TableView view = TableView::Of(chunk).value();
    if (view.width() < 1000) CsvRows(view, 0, std::min<int64_t>(view.rows(), 10));
    return ++chunks < 3 ? OkStatus() : absl::CancelledError("enough");
  };
}

Target OfBytes(Status (*read)(Input&, const ReadOptions&, const ChunkSink&)) {
  return [read](const std::string& bytes) {
    Input input = Input::Of("fuzz", bytes);
    return read(input, {}, Checker());
  };
}

Target OfText(Status (*read)(Input&, const ReadOptions&, const ChunkSink&)) {
  return [read](const std::string& bytes) -> Status {
    ASSIGN_OR_RETURN(Input input, Input::Of("fuzz", bytes).AsText(""));
    return read(input, {}, Checker());
  };
}

// A zip's checksums stop nearly every mutation of its XML. So this target zips a workbook itself,
// from parts that are separated by zero bytes.
Status ReadWorkbookParts(const std::string& bytes) {
  std::vector<Text> parts = absl::StrSplit(bytes, '\0');
  parts.resize(5);
  std::string zip(bytes.size() + (1 << 14), 0);
  size_t size = 0;
  archive* writer = archive_write_new();
  archive_write_set_format_zip(writer);
  archive_write_zip_set_compression_store(writer);
  archive_write_open_memory(writer, zip.data(), zip.size(), &size);
  for (auto part = parts.begin();
       const char* path : {"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml",
                           "xl/sharedStrings.xml", "xl/s"}) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(*part));
    archive_write_header(writer, entry);
    archive_write_data(writer, part->data(), part->size());
    archive_entry_free(entry);
    ++part;
  }
  archive_write_free(writer);
  return OfBytes(ReadXlsx)(zip.substr(0, size));
}

// Whatever loads must be safe to use in every way.
Status Use(const StatusOr<v1::StoredModel>& stored) {
  RETURN_IF_ERROR(stored.status());
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, Model::Load(*stored));
  v1::Table table;
  for (const v1::Model info = Describe(*stored); const std::string& name : info.columns()) {
    std::ranges::copy(std::array{0.5, -3.0, 0.0 + kGap}, AddDoubles(table, name, 3).begin());
  }
  ASSIGN_OR_RETURN(const TableView rows, TableView::Of(table));
  v1::PredictRequest request;
  request.set_impute(true);
  request.set_explain(2);
  model->Project(rows).IgnoreError();
  model->Project(rows, request).IgnoreError();
  model->Classify(rows).IgnoreError();
  for (const auto format : {v1::MODEL_FORMAT_CSV, v1::MODEL_FORMAT_COD, v1::MODEL_FORMAT_WTS})
    ExportModel(*stored, format).IgnoreError();
  return ReportOnModel("fuzz", *model, nullptr, {}).status();
}

// The checksum would stop every mutation, so the bytes are also tried as the message within.
Status LoadModel(const std::string& bytes) {
  v1::StoredModel stored;
  return stored.ParseFromString(bytes) ? Use(stored) : Use(DecodeModel(bytes));
}

const std::map<std::string, Target> kTargets = {
    {"delimited",
     [](const std::string& bytes) { return ReadInput(Input::Of("fuzz", bytes), {}, Checker()); }},
    {"arff", OfText(ReadArff)},
    {"lrn", OfText(ReadLrn)},
    {"libsvm", OfText(ReadLibsvm)},
    {"pak", OfText(ReadPak)},
    {"npy", OfBytes(ReadNpy)},
    {"fcs", OfBytes(ReadFcs)},
    {"xlsx", OfBytes(ReadXlsx)},
    {"sheet", ReadWorkbookParts},
    {"cod", [](const std::string& bytes) { return Use(ImportModel(bytes, v1::MODEL_FORMAT_COD)); }},
    {"wts", [](const std::string& bytes) { return Use(ImportModel(bytes, v1::MODEL_FORMAT_WTS)); }},
    {"model", LoadModel}};

}  // namespace
}  // namespace somkit

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const google::protobuf::LogSilencer quiet;
  static const somkit::Target& target = somkit::kTargets.at(std::getenv("SOMKIT_FUZZ_TARGET"));
  target(std::string(data, data + size)).IgnoreError();
  return 0;
}
