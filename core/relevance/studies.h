// The studies of Ahmad and Starkey's paper: which features matter, and whether runs agree.
#pragma once

#include "core/model/fit.h"
#include "core/som/plan.h"
#include "somkit/v1/table.pb.h"

namespace somkit {

StatusOr<v1::Table> StudyRelevance(const v1::RelevanceSpec& spec, const Fit& fit);
StatusOr<v1::Table> StudyStability(const v1::StabilitySpec& spec, const Fit& fit);

// The plan of one run, with the paper's defaults: a start from random rows, and a radius from half
// the longer side to 0.5.
StatusOr<MapPlan> PlanRun(v1::SomSpec spec, int run, const Fit& fit);

}  // namespace somkit
