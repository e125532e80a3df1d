// The defaults, limits and meaning of an optimiser's and a schedule's settings.
#ifndef HC_TRAINING_RECIPE_H
#define HC_TRAINING_RECIPE_H

#include "hc/training.h"

#include <array>

namespace hc::rt {

/// Indexed by hc_schedule.
inline constexpr std::array scheduleNames{"constant", "cosine", "step"};

hc_recipe defaultRecipe(hc_optimizer optimizer);

void checkSettings(const hc_settings &settings, hc_optimizer optimizer);
void checkRecipe(const hc_recipe &recipe, hc_optimizer optimizer);

/// Replaces the zeros that stand for a schedule's defaults.
hc_recipe spellOut(hc_recipe recipe);

/// Epochs count from 1.
double rateOfEpoch(const hc_recipe &recipe, int64_t epoch);

} // namespace hc::rt

#endif
