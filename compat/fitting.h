// The members that release 0.1 gave the structs of fitting.
#pragma once

#include "compat/bindings.h"
#include "compat/models.h"
#include "studies/fit/refit.h"

// clang-format off
RACKCAST_RELEASED_MEMBERS(Calibration, &T::like, &T::estimates, &T::fitted, &T::runs, &T::most_gpus,
    &T::longest_sequence, &T::bands, &T::shared_error);
RACKCAST_RELEASED_MEMBERS(MeasuredRun, &T::id, &T::family, &T::notes, &T::scenario, &T::refusal,
    &T::memory_kind, &T::step_time, &T::peak_memory, &T::out_of_memory, &T::served, &T::serving);
RACKCAST_RELEASED_MEMBERS(Observation, &T::scenario, &T::residual, &T::weight);
RACKCAST_RELEASED_MEMBERS(FitOptions, &T::jobs, &T::iterations, &T::adjust, &T::progress);
RACKCAST_RELEASED_MEMBERS(LeftOut, &T::validation, &T::band_kinds, &T::sources);
RACKCAST_RELEASED_MEMBERS(Prediction, &T::refusal, &T::time, &T::low, &T::high, &T::memory, &T::fits,
    &T::layout, &T::served);
RACKCAST_RELEASED_MEMBERS(MeasuredKernel, &T::table, &T::scenario, &T::kernel, &T::beside, &T::time);
RACKCAST_RELEASED_MEMBERS(Measurements, &T::streams, &T::matmuls, &T::attention, &T::collectives,
    &T::runs, &T::vision, &T::serving);
RACKCAST_RELEASED_MEMBERS(Refit, &T::calibration, &T::fitted, &T::left_out, &T::vision, &T::serving);
// clang-format on
