"""Cox regression and the log-rank test for many genes against one outcome.

Patients are in order of decreasing time, so that each risk set is a prefix. A patient whose value is NaN is left out
for that gene alone.
"""

import numpy as np

from oncofactor.arrays import Floats
from oncofactor.runtime.jit import kernel

MOST_ITERATIONS = 50
TOLERANCE = 1e-10


@kernel
def logrank(time: Floats, event: Floats, high: Floats, out: Floats) -> None:
    """For each row of 0/1 groups `high` (genes, n), write the high group's excess of events and its variance.

    `out` is (genes, 2).
    """
    n = len(time)
    for gene in range(len(high)):
        at_risk = high_at_risk = events = excess = variance = 0.0
        for patient in range(n):
            group = high[gene, patient]
            if not np.isnan(group):
                at_risk += 1.0
                high_at_risk += group
                events += event[patient]
                excess += event[patient] * group
            if events > 0 and (patient == n - 1 or time[patient + 1] != time[patient]):
                share = high_at_risk / at_risk
                excess -= events * share
                variance += events * share * (1.0 - share) * (at_risk - events) / max(at_risk - 1.0, 1.0)
                events = 0.0
        out[gene, 0], out[gene, 1] = excess, variance


@kernel
def cox(time: Floats, event: Floats, values: Floats, covariates: Floats, start: Floats, out: Floats) -> None:
    """Fit each row of `values` (genes, n) with the `covariates` (n, c), by Newton's method with Efron's rule for ties.

    `start` (c + 1) and the first c + 1 columns of `out` (genes, c + 2) are coefficients, the gene's last; the final
    column is the standard error of the gene's. Its coefficient is infinite if the likelihood has no maximum, and NaN
    if the covariates or the outcome leave nothing to estimate. Columns should be of about unit scale.
    """
    n, last = covariates.shape
    design, kept_time, kept_event = np.empty((n, last + 1)), np.empty(n), np.empty(n)
    for gene in range(len(values)):
        kept = 0
        for patient in range(n):
            if not np.isnan(values[gene, patient]):
                for column in range(last):
                    design[kept, column] = covariates[patient, column]
                design[kept, last] = values[gene, patient]
                kept_time[kept], kept_event[kept] = time[patient], event[patient]
                kept += 1
        for column in range(last + 1):
            out[gene, column] = start[column]
        _newton(kept_time[:kept], kept_event[:kept], design[:kept], out[gene])


@kernel
def _newton(time: Floats, event: Floats, design: Floats, beta: Floats) -> None:
    """Maximise the partial likelihood from `beta`, whose extra last cell receives the gene's standard error."""
    size = design.shape[1]
    last = size - 1
    step, information, work = np.zeros(size), np.empty((size, size)), np.empty((3, size))
    gradient, risk = np.empty(size), np.empty((2, len(time)))
    best, pivot = -np.inf, 0.0
    for _ in range(MOST_ITERATIONS):
        likelihood = _derivatives(time, event, design, beta, gradient, information, work, risk)
        if not likelihood >= best - 1e-9:
            for column in range(size):
                step[column] /= 2.0
                beta[column] -= step[column]
            continue
        best = likelihood
        gain = _solve(information, gradient, step)
        pivot = information[last, last]
        for column in range(size):
            beta[column] += step[column]
        if gain < TOLERANCE:
            break
    beta[size] = 1.0 / np.sqrt(pivot)
    if pivot < 1e-7:
        beta[last] = np.inf * np.sign(beta[last]) if abs(beta[last]) > 1.0 else np.nan
        beta[size] = np.nan


@kernel(fastmath={"contract", "arcp"})
def _derivatives(
    time: Floats,
    event: Floats,
    design: Floats,
    beta: Floats,
    gradient: Floats,
    information: Floats,
    work: Floats,
    risk: Floats,
) -> float:
    """The log likelihood; fills its gradient and the lower triangle of the information matrix."""
    n, size = design.shape
    everyone, failing, mean = work[0], work[1], work[2]
    weight, hazard = risk[0], risk[1]
    for row in range(size):
        gradient[row] = everyone[row] = failing[row] = 0.0
        for column in range(size):
            information[row, column] = 0.0
    likelihood = total = failing_total = 0.0
    events = first = 0
    for patient in range(n):
        predictor = 0.0
        for row in range(size):
            predictor += design[patient, row] * beta[row]
        weight[patient], hazard[patient] = np.exp(predictor), 0.0
        total += weight[patient]
        for row in range(size):
            everyone[row] += weight[patient] * design[patient, row]
        if event[patient] > 0:
            events += 1
            likelihood += predictor
            failing_total += weight[patient]
            for row in range(size):
                gradient[row] += design[patient, row]
                failing[row] += weight[patient] * design[patient, row]
        if patient < n - 1 and time[patient + 1] == time[patient]:
            continue
        relief = 0.0  # The hazard that Efron's rule takes off each of the tied events.
        for tied in range(events):
            gone = tied / events
            inverse = 1.0 / (total - gone * failing_total)
            likelihood += np.log(inverse)
            hazard[patient] += inverse
            relief += gone * inverse
            for row in range(size):
                mean[row] = (everyone[row] - gone * failing[row]) * inverse
                gradient[row] -= mean[row]
                for column in range(row + 1):
                    information[row, column] -= mean[row] * mean[column]
        if events > 1:
            for other in range(first, patient + 1):
                _add_outer(information, design, other, -event[other] * weight[other] * relief)
        for row in range(size):
            failing[row] = 0.0
        events, first, failing_total = 0, patient + 1, 0.0
    cumulative = 0.0
    for patient in range(n - 1, -1, -1):
        cumulative += hazard[patient]
        _add_outer(information, design, patient, weight[patient] * cumulative)
    return likelihood


@kernel(inline="always")
def _add_outer(matrix: Floats, design: Floats, patient: int, weight: float) -> None:
    for row in range(len(matrix)):
        scaled = weight * design[patient, row]
        for column in range(row + 1):
            matrix[row, column] += scaled * design[patient, column]


@kernel
def _solve(matrix: Floats, gradient: Floats, step: Floats) -> float:
    """Newton's step through L D L', left in `matrix`; a dependent column gets pivot 0 and no step. Returns g'step."""
    size = len(step)
    gain = 0.0
    for row in range(size):
        diagonal = matrix[row, row]
        step[row] = gradient[row]
        for column in range(row + 1):
            value = matrix[row, column]
            for inner in range(column):
                value -= matrix[row, inner] * matrix[column, inner] * matrix[inner, inner]
            if column == row:
                matrix[row, row] = value if value > max(1e-9 * diagonal, 1e-12) else 0.0
            else:
                matrix[row, column] = value / matrix[column, column] if matrix[column, column] > 0 else 0.0
                step[row] -= matrix[row, column] * step[column]
    for row in range(size - 1, -1, -1):
        step[row] = step[row] / matrix[row, row] if matrix[row, row] > 0 else 0.0
        for later in range(row + 1, size):
            step[row] -= matrix[later, row] * step[later]
        gain += step[row] * gradient[row]
    return gain
