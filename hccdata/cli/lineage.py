"""The lineage command."""

from hccdata.api.workspace import Workspace
from hccdata.cli import output
from hccdata.errors import DefinitionError, suggestion
from hccdata.workspace.folder import WorkspaceFolder

_OF_PATIENT = "study = $study and cohort = $cohort and patient_id = $patient"
# The current models, or those that did score the patient if the current ones have not.
_LATEST = "qualify is_current = bool_or(is_current) over ()"


def show_lineage(folder: WorkspaceFolder, study: str, cohort: str, patient: str) -> None:
    folder.label("studies", study)
    folder.label("cohorts", cohort)
    workspace, named = Workspace(folder.root), {"study": study, "cohort": cohort, "patient": patient}
    risks = workspace.sql(
        "select model_id, learner, horizon_days, predicted.is_current, out_of_fold, lesion, class, "
        "avg(risk) as risk "
        f"from (from predictions where {_OF_PATIENT} {_LATEST}) as predicted join models using (model_id) "
        "group by all order by horizon_days, model_id, out_of_fold, lesion, class",
        named,
    )
    if risks.is_empty():
        raise DefinitionError(
            f'Study "{study}" has no prediction for "{patient}" of "{cohort}". {_why(workspace, named)}'
        )
    files = workspace.sql(
        "select distinct feature_set, feature_version, snapshot_id, source, digest "
        f"from (from lineage where {_OF_PATIENT} {_LATEST}) order by all",
        named,
    )
    kind = "Synthetic patient" if cohort in folder.synthetic_cohorts() else "Patient"
    print(
        f"{kind} {patient} of {cohort}, in study {study}\n\n{output.whole_table(risks)}\n\n{output.whole_table(files)}"
    )


def _why(workspace: Workspace, named: dict[str, str]) -> str:
    # A cohort's rules leave a patient out of every study.
    left_out = "select coalesce(study, $study) as study, * exclude (study) from exclusions"
    if reasons := workspace.sql(f"select reason from ({left_out}) where {_OF_PATIENT}", named).rows():
        return f"The patient was left out: {reasons[0][0]}."
    patients = workspace.sql("select patient_id from patients where cohort = ?", [named["cohort"]])[
        "patient_id"
    ]
    if patients.is_empty() or (patients == named["patient"]).any():
        return (
            "Run or score the cohort first. A hold-out's training patients have none until they are scored."
        )
    return suggestion(named["patient"], patients)
