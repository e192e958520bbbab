#include "core/search/search.h"

#include "core/search/searcher.h"

namespace somkit {
namespace {

// Units drift slowly, so their tiles are sorted afresh only every few epochs.
constexpr int kRetileEvery = 3;

// Unfinished rows keep these values if the run is stopped.
Neighbors NoNeighbors(int64_t rows, int k, bool distances) {
  return {Grid<int32_t>(rows, k, -1), Buffer<double>(distances ? rows : 0, kGap)};
}

}  // namespace

WinnerIndex::WinnerIndex(MatrixView codebook, Metric metric, int64_t expected_rows,
                         Strategy strategy)
    : searcher_(std::make_unique<Searcher>(codebook, codebook.rows, metric, expected_rows, 1,
                                           strategy, RunContext())) {
  searcher_->SetCodebook(codebook, /*retile=*/true, RunContext());
}

WinnerIndex::~WinnerIndex() = default;

Neighbors WinnerIndex::Find(MatrixView rows, int k, const RunContext& run) const {
  Neighbors found = NoNeighbors(rows.rows, k, /*distances=*/true);
  const int64_t block = rows.rows <= 64 ? 64 : searcher_->BlockRows(rows.rows);
  run.ParallelBlocks(rows.rows, block, [&](int64_t begin, int64_t end) {
    RowCopies copies;
    searcher_->FindBlock(rows.Slice(begin, end), copies, {}, begin, found);
  });
  return found;
}

// The copies of the first blocks: as many as take little more memory than the rows themselves.
struct RepeatedSearch::Cache {
  std::vector<RowCopies> blocks;
};

RepeatedSearch::RepeatedSearch(MatrixView rows, int64_t units, Metric metric, int epochs,
                               const RunContext& run, Strategy strategy)
    : rows_(rows),
      searcher_(std::make_unique<Searcher>(rows, units, metric, rows.rows, epochs, strategy, run)),
      cache_(std::make_unique<Cache>()),
      block_(searcher_->BlockRows(rows.rows)) {
  // A stretch fits the last-level cache, for whoever reads its rows next, and has work for all.
  const int64_t blocks = (int64_t{2} << 20) / (block_ * rows.width);
  stretch_ = block_ * std::max<int64_t>(blocks, int64_t{24} * ThreadCount());
  const int64_t budget =
      std::min(rows.rows * (rows.width - 1) * 4 + (int64_t{48} << 20), run.limits.memory_bytes / 4);
  cache_->blocks.resize(CeilDiv(std::min(rows.rows, budget / searcher_->CopyBytes()), block_));
}

RepeatedSearch::~RepeatedSearch() = default;

void RepeatedSearch::Update(MatrixView codebook, const RunContext& run) {
  searcher_->SetCodebook(codebook, updates_ < 2 || updates_ % kRetileEvery == 0, run);
  ++updates_;
}

Neighbors RepeatedSearch::Find(int64_t begin, std::span<const int32_t> hints, int k, bool distances,
                               const RunContext& run) {
  const MatrixView rows = rows_.Slice(begin, std::min(rows_.rows, begin + stretch_));
  Neighbors found = NoNeighbors(rows.rows, k, distances);
  run.ParallelBlocks(rows.rows, block_, [&](int64_t from, int64_t to) {
    const size_t block = (begin + from) / block_;
    RowCopies passing;
    searcher_->FindBlock(rows.Slice(from, to),
                         block < cache_->blocks.size() ? cache_->blocks[block] : passing,
                         hints.empty() ? hints : hints.subspan(from, to - from), from, found);
  });
  return found;
}

}  // namespace somkit
