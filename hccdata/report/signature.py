"""A small linear model written out as a formula, with the search and the oversampling that led to it."""

from collections.abc import Iterator

from hccdata.models.combinations import CombinationSearch
from hccdata.models.pipeline import Pipeline
from hccdata.models.predictors import Classifier
from hccdata.models.recalibration import Sigmoid
from hccdata.models.scorers import Linear
from hccdata.report.blocks import Section, Table, counted, number
from hccdata.report.results import ModelFacts, Results
from hccdata.workspace.oversampling import Oversampling
from hccdata.workspace.selection import Combinations

MOST_TERMS = 12


def signature(results: Results) -> Section:
    paragraphs, tables = [], []
    for model in results.current_models:
        if pipeline := model.pipeline:
            paragraphs += [_searched(search, model) for search in pipeline.design.searches]
            if scorer := _written_out(pipeline):
                paragraphs += _formula(model, pipeline, scorer)
                tables.append(_terms(model, pipeline))
            if pipeline.density_fits:
                tables.append(_fit_errors(model, pipeline))
    return Section("signature", "Signature", paragraphs, tables)


def combinations_method(method: Combinations) -> str:
    return (
        f"the combination of up to {method.size}, with no pair correlated beyond {method.most_correlation:g} "
        f"({method.correlation.capitalize()}), whose linear discriminant score had the lowest p in Wilcoxon's "
        f"rank-sum test (significant below {method.p_below:g} after Holm's correction)"
    )


def oversampling_method(settings: Oversampling) -> str:
    if settings.method != "kde":
        way = {"smote": "with SMOTE", "random": "at random"}.get(settings.method)
        return f"The smaller class was oversampled {way}." if way else ""
    least = "worst error" if settings.criterion == "worst" else "product of errors"
    return (
        f"For each training row, {settings.added_per_event:.2f} synthetic ones were added if it had the event and "
        f"{settings.added_per_other:.2f} if not, by Latin hypercube sampling from each outcome's kernel density "
        f"estimates. Of {counted(settings.draws, 'draw')}, the one with the least {least} in its correlations was kept."
    )


def _searched(search: CombinationSearch, model: ModelFacts) -> str:
    said = (
        f"{counted(search.searched, 'feature')} gave {counted(search.combinations, 'combination')} of "
        f"{len(search.columns)}{model.at_horizon}, of which {search.combinations - search.uncorrelated:,} had a "
        f"correlated pair. The best of the rest had p = {search.p:.1g}, or {search.adjusted_p:.1g} after Holm's correction. "
    )
    if not search.significant:
        return said + (
            "None was significant, and the best was kept all the same."
            if search.is_kept
            else "None was significant, so none was kept."
        )
    return said + (
        f"{search.significant:,} {'was' if search.significant == 1 else 'were'} significant. These p values are "
        "optimistic, since the same patients chose the features and their weights."
    )


def _written_out(pipeline: Pipeline) -> Linear | None:
    """Its scorer, if a short formula holds all of it."""
    design, predictor = pipeline.design, pipeline.predictor
    is_short = 0 < len(design.terms) <= MOST_TERMS and not any(
        one.harmonisation for one in design.preparations
    )
    match predictor:
        case Classifier(scorers=[Linear() as scorer]) if is_short:
            return scorer
    return None


def _formula(model: ModelFacts, pipeline: Pipeline, scorer: Linear) -> Iterator[str]:
    names = [str(term) for term in pipeline.design.terms]
    short = [
        term.column.rpartition(".")[2] + str(term).removeprefix(term.column) for term in pipeline.design.terms
    ]
    weighted = zip(scorer.coefficients, short if len(set(short)) == len(short) else names, strict=True)
    yield f"The signature{model.at_horizon}, of features that are standardised as in the table, is:"
    yield f"g(x) = {scorer.intercept:.3f}".replace("-", "−") + "".join(
        f" {_signed(weight)} · {name}" for weight, name in weighted
    )
    match pipeline.calibrators:
        case [Sigmoid(slope=slope, intercept=intercept)]:
            risk = f"1 / (1 + exp(−({slope:.3f} · g(x) {_signed(intercept)})))"
        case []:
            risk = "1 / (1 + exp(−g(x)))"
        case _:
            risk = "an isotonic function of g(x)"
    yield f"The predicted probability is {risk}, and counts as high from {number(pipeline.threshold, 3)}."


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):.3f}"


def _terms(model: ModelFacts, pipeline: Pipeline) -> Table:
    rows = [
        {"Feature": str(term)}
        | {name.capitalize(): f"{values[position]:.6g}" for name, values in one.scaling}
        for one in pipeline.design.preparations
        for position, term in enumerate(one.terms)
    ]
    note = "A feature is clipped to between low and high, less the centre, and divided by the scale. A gap is then 0."
    return Table(
        model.file_name("signature"),
        f"How the signature's features{model.at_horizon} are standardised.",
        rows,
        note,
    )


def _fit_errors(model: ModelFacts, pipeline: Pipeline) -> Table:
    outcomes = model.classes or ("No event", "Event")
    fits = {outcomes[fit.outcome]: fit for fit in pipeline.density_fits}
    rows = [
        {"Feature": str(term)}
        | {
            f"{outcome}, {when}": number(errors[position], 4)
            for outcome, fit in fits.items()
            for when, errors in (("initial", fit.errors_before), ("oversampled", fit.errors_after))
        }
        for position, term in enumerate(pipeline.design.terms)
    ]
    note = " ".join(
        f"{outcome}: {fit.added} rows were added to {fit.rows}, "
        f"with correlations within {fit.worst_correlation_error:.3f} of theirs."
        for outcome, fit in fits.items()
    )
    caption = (
        f"Mean squared errors between the training rows' density estimates and histograms{model.at_horizon}."
    )
    return Table(model.file_name("oversampling"), caption, rows, note)
