"""Names a volume's contrast phase or sequence: by the user's rules, else by words in its description."""

import re
from collections.abc import Sequence

from hccdata.errors import DataError, some_of
from hccdata.ingest.dicom.series import DicomVolume
from hccdata.workspace.images import PhaseRule

# Regular expressions for whole words. "AP" is not among them: it also means abdomen and pelvis.
PHASE_WORDS = {
    "unenhanced": "un ?enhanced|non ?(enhanced|con(trast)?)|nativ[eo]?|plain|nect|nc|basale"
    "|pre(con(trast)?|gd)?(?! (op|tace|rfa|treat|surg|ablat|embol|scan))"
    "|(without|wo|w o|no) (iv )?contrast|sans|ohne km|senza mdc|sin contraste|平扫|単純",
    "arterial": "art|(früh|spät)?arteri[a-z]+|hap|动脉|動脈|동맥",
    "portal": "portal[a-z]*|porto[a-z]*|pvp?|venous|veno[a-z]+|venös[a-z]*|ven|veineux|门脉|门静脉|静脉|門脈|문맥",
    "delayed": "delay(ed)?|equilibrium|equil|tardi[a-z]+|spät(?! ?art)[a-z]*|late ven[a-z]*|延迟|平衡|遅延|지연",
    "hepatobiliary": "hepato ?biliary|hbp|hepatocyte|肝胆",
    "t1": "t1(w|wi)?",
    "t2": "t2(w|wi)?",
}
# These describe something other than one plain phase.
_COMPUTED = "sub|subtract[a-z]*|mip|minip|vnc|iodine|map(ping)?|star|dwi|adc|diff[a-z]*|monitor[a-z]*|bolus"
_ENHANCED = "post[a-z]*|gd|gad[a-z]*|ce|km|c|contrast|dyn[a-z]*|min|增强"
_OUTRANKED_BY = {
    "t1": {"unenhanced", "arterial", "portal", "delayed", "hepatobiliary"},
    "unenhanced": {"t2"},
    "delayed": {"hepatobiliary"},
}


def phases_named_in(description: str) -> list[str]:
    named = {phase for phase, words in PHASE_WORDS.items() if _has(words, description)}
    named -= {phase for phase, better in _OUTRANKED_BY.items() if named & better}
    is_enhanced_too = named == {"unenhanced"} and _has(
        "post[a-z]*|(w|with) (and )?(wo|w o|without)", description
    )
    if _has(_COMPUTED, description) or is_enhanced_too or (named == {"t1"} and _has(_ENHANCED, description)):
        return []
    return [phase for phase in PHASE_WORDS if phase in named]


def phase_of(volume: DicomVolume, rules: Sequence[PhaseRule]) -> str:
    """Raises DataError rather than guess."""
    description = volume.acquisition["series_description"] or ""
    series = (volume.acquisition["series_number"], volume.acquisition["series_uid"])
    for rule in rules:
        if (
            (rule.description or "").casefold() in description.casefold()
            and rule.patient_id in (None, volume.patient_id)
            and (rule.series is None or rule.series in series)
            and len(rule.phase) == volume.parts
        ):
            return rule.phase[(volume.source.part or 1) - 1].lower()
    named = phases_named_in(description)
    if volume.parts > 1:
        problem = f"the series has {volume.parts} parts. Name them in order"
    elif len(named) == 1:
        return named[0]
    else:
        problem = f"its description fits {some_of(named) or 'no phase'}. Name it"
    raise DataError(f"{volume.title}: {problem} in a rule under `phases:`.")


def _has(words: str, description: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[\W_]+", " ", description.replace("*", " star ")).lower()
    # Chinese has no spaces, so only Latin letters count as the rest of a word.
    return bool(
        re.search(rf"(?:(?<![a-z])|(?![a-z]))(?:{words})(?:(?![a-z])|(?<![a-z0-9]))(?<!t[12](?=\d))", spaced)
    )
