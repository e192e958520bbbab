#include "core/reduce/fit.h"

#include <atomic>
#include <numeric>

#include "core/base/random.h"

namespace somkit {

Status BeginReducer(v1::ReducerSpec& spec, const Fit& fit) {
  const MatrixView rows = fit.rows.values;
  if (!spec.has_dims()) spec.set_dims(2);
  // As many principal components as features still rotate the data; the others would do nothing.
  const int64_t most = fit.spec().has_pca() ? rows.width : rows.width - 1;
  if (spec.dims() > most) {
    return Invalid("cannot reduce ", rows.width, " features to ", spec.dims(), " dimensions",
                   most > 0 ? Cat("; --dims must be at most ", most) : "");
  }
  const double widest = std::max(spec.dims(), spec.hidden()) + 16;
  RETURN_IF_ERROR(fit.run.Fits(96 * widest * static_cast<double>(rows.width), "the reducer"));
  std::atomic<int64_t> gaps = 0;
  fit.run.ParallelBlocks(rows.rows, CeilDiv(1 << 18, rows.width), [&](int64_t begin, int64_t end) {
    int own = 0;
    for (const float value : rows.Slice(begin, end).values()) own += std::isnan(value) ? 1 : 0;
    gaps += own;
  });
  if (gaps > 0) {
    AddFigure(fit.summary(), "filled_gaps", static_cast<double>(gaps));
    fit.summary().add_notes(Cat("Gaps filled with their column's mean: ", gaps.load(), "."));
  }
  return fit.run.Check();
}

Principal SampleAxes(int dims, const Fit& fit) {
  const int64_t most = std::clamp<int64_t>((int64_t{1} << 22) / fit.rows.width(), 64, 20'000);
  return FindPrincipalAxes(
      SelectRows(fit.rows.values, SampleByWeight(fit.rows.size(), fit.rows.weights, most)),
      {.count = dims, .passes = 8}, fit.run);
}

Status FitPca(v1::ReducerSpec& spec, const Fit& fit) {
  RETURN_IF_ERROR(BeginReducer(spec, fit));
  const Principal principal = FindPrincipalAxes(
      fit.rows.values, {.count = spec.dims(), .weights = fit.rows.weights}, fit.run);
  v1::Layer& linear = *fit.model.mutable_network()->mutable_linear();
  *linear.mutable_weights() = ToMessage(Matrix(principal.axes.view()));
  const double total = principal.total_variance;
  const double kept = std::reduce(principal.variances.begin(), principal.variances.end());
  AddFigure(fit.summary(), "explained_variance", total > 0 ? std::min(kept / total, 1.0) : 1);
  AddFigure(fit.summary(), "reconstruction_error",
            std::max(total - kept, 0.0) / static_cast<double>(fit.rows.width()));
  std::vector<double> carried(fit.rows.width());
  for (int j = 0; j < spec.dims(); ++j) {
    double bias = 0;
    for (int64_t f = 0; f < fit.rows.width(); ++f) {
      const double loading = principal.axes[f][j];
      bias -= principal.mean[f] * loading;
      if (kept > 0) carried[f] += loading * loading * principal.variances[j] / kept;
    }
    linear.add_bias(static_cast<float>(bias));
    AddFigure(fit.summary(), Cat("explained_variance_c", j + 1),
              total > 0 ? principal.variances[j] / total : 0);
  }
  SetRelevance(fit.model.schema(), carried, fit.summary());
  return fit.run.Check();
}

}  // namespace somkit
