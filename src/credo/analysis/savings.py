"""What the variance that covariates remove is worth, in days of the experiment."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from credo.analysis.result import MetricResult
from credo.core.accrual import FEWEST_DAYS, MOST_DAYS, Accrual
from credo.data.calendars import daily_units
from credo.data.splits import Breakdown


def with_days_saved(
    metrics: Mapping[str, MetricResult], by_date: Breakdown | None
) -> dict[str, MetricResult]:
    """How much longer it would take to be as precise without them, as new units slow down."""
    is_wanted = any(metric.variance_removed for metric in metrics.values())
    daily = daily_units(by_date.dated if by_date and is_wanted else {})[1]
    if not FEWEST_DAYS <= daily.size <= MOST_DAYS:
        return dict(metrics)
    accrual = Accrual.of_new_units(daily)

    def days_saved(metric: MetricResult) -> float | None:
        if not metric.variance_removed or metric.variance_removed >= 1:
            return None
        units = sum(arm.n for arm in metric.arms.values())
        now, without = (
            accrual.days_for(n)[0] for n in (units, units / (1 - metric.variance_removed))
        )
        return without - now if np.isfinite(without) else None

    return {
        name: replace(metric, days_saved=days_saved(metric)) for name, metric in metrics.items()
    }
