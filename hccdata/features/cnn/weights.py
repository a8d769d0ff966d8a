"""Where a backbone's files are: in a folder, or in Hugging Face's cache, which a download fills."""

from pathlib import Path

from hccdata.errors import DefinitionError, HccdataError

FILES = ("config.json", "model.safetensors")


def in_folder(folder: Path, written: str) -> list[Path]:
    for name in (name for name in FILES if not (folder / name).is_file()):
        raise DefinitionError(
            f"weights: there is no {written}/{name}. Name a folder that holds {' and '.join(FILES)} "
            "from the backbone's page on huggingface.co."
        )
    return [folder / name for name in FILES]


def downloaded(backbone: str) -> list[Path]:
    """Empty before the download. It never asks the hub, so an update there changes no feature version."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        found = [try_to_load_from_cache(_repository(backbone), name) for name in FILES]
    except HFValidationError:
        raise DefinitionError(
            f'backbone: "{backbone}" is not a name such as timm/resnet18.a1_in1k. A folder goes under `weights:`.'
        ) from None
    paths = [Path(path) for path in found if isinstance(path, str)]
    return paths if len(paths) == len(FILES) else []


def download(backbone: str) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in FILES:
            hf_hub_download(_repository(backbone), name)
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        raise HccdataError(
            f'The weights of "{backbone}" could not be downloaded ({type(error).__name__}). Check the name, with its '
            f"tag, on huggingface.co. Without internet, copy {' and '.join(FILES)} from there into a folder, and "
            "name it in the feature set, as in `params: {weights: FOLDER}`."
        ) from None


def _repository(backbone: str) -> str:
    return backbone if "/" in backbone else f"timm/{backbone}"
