// The reducers as stored models. Each records its defaults in `spec`, which is part of the fit's
// own.
#pragma once

#include "core/math/principal.h"
#include "core/model/fit.h"

namespace somkit {

Status FitPca(v1::ReducerSpec& spec, const Fit& fit);
Status FitAutoencoder(v1::ReducerSpec& spec, const Fit& fit);
Status FitSammon(v1::ReducerSpec& spec, const Fit& fit);
Status FitMds(v1::ReducerSpec& spec, const Fit& fit);

// What they share. The first checks the dimensions and notes the gaps; the second finds the
// principal axes of a sample, where the others start.
Status BeginReducer(v1::ReducerSpec& spec, const Fit& fit);
Principal SampleAxes(int dims, const Fit& fit);

}  // namespace somkit
