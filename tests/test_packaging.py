import tomllib

from tests.support import REPOSITORY


def test_the_wheel_lists_every_package():
    """An editable install would hide one that is missing."""
    listed = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = (init.parent.relative_to(REPOSITORY) for init in (REPOSITORY / "hccdata").rglob("__init__.py"))
    assert {".".join(folder.parts) for folder in folders} == {
        name for name in listed if "_" not in name.split(".")[0]
    }
