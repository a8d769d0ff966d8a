"""The network that a feature set of nuclei names as its `segmenter`."""

from pathlib import Path

from hccdata.errors import DefinitionError, about, suggestion
from hccdata.features.extractor import Extractor
from hccdata.features.nuclei.extractors import IMPORTED, Nuclei
from hccdata.steps.context import Context
from hccdata.steps.segmenters import stored_weights, weights_digest
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder


def networks_of(workspace: WorkspaceFolder, extractor: Extractor) -> list[str]:
    """The name of its segmenter, where it has one."""
    if not isinstance(extractor, Nuclei) or (name := extractor.params.segmenter) in (None, IMPORTED):
        return []
    defined = [one for one in workspace.names("segmenters") if workspace.segmenter(one).kind == "nuclei"]
    if name not in defined:
        advice = suggestion(name, [IMPORTED, *defined])
        raise DefinitionError(f'A feature set names "{name}", which is no segmenter of nuclei. {advice}')
    return [name]


def with_nuclei_weights(context: Context, definition: FeatureSet, extractor: Extractor) -> FeatureSet:
    """With the present weights of its segmenter, unless it is a model's record and has its own."""
    if definition.nuclei_weights or not (names := networks_of(context.workspace, extractor)):
        return definition
    return definition.model_copy(update={"nuclei_weights": weights_digest(context, *names)})


def weights_file(context: Context, definition: FeatureSet, extractor: Nuclei) -> Path | None:
    """In the store, where workers can read it."""
    if not (digest := definition.nuclei_weights):
        return None
    from hccdata.segmentation.nuclei.network import check_design

    name = extractor.params.segmenter
    with about(f"segmenters/{name}.yaml"):
        check_design(stored_weights(context, name, digest).design)
    return context.store.blobs.path(digest)
