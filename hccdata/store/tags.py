"""Names for states of the store. What a tag names, `gc` keeps."""

from sqlmodel import select

from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.store.moments import time_of
from hccdata.store.publish import publish
from hccdata.store.schema import Model, Snapshot, Tag
from hccdata.store.store import Store

NOW = "now"
MOST_LETTERS = 100


def add_tag(store: Store, name: str) -> Tag:
    is_plain = all(letter.isalnum() or letter in "._-" for letter in name)
    if not (is_plain and 0 < len(name) <= MOST_LETTERS) or name == NOW or time_of(name):
        raise DefinitionError(
            f'"{name[:MOST_LETTERS]}" cannot be a tag. Use up to {MOST_LETTERS} letters, digits and . _ -, '
            f'other than a date or "{NOW}".'
        )
    with store.in_use():
        with store.catalog.writing() as session:
            if earlier := session.get(Tag, name):
                raise DefinitionError(
                    f'The tag "{name}" was given on {earlier.created_at:%Y-%m-%d}, and a tag never moves. '
                    f"Choose another name, or first run `hccdata tag {name} --remove`."
                )
            tag = Tag(
                name=name,
                snapshot_ids=sorted(session.exec(select(Snapshot.id).filter_by(replaced_at=None))),
                model_ids=sorted(session.exec(select(Model.id).filter_by(is_current=True))),
            )
            if not tag.snapshot_ids:
                raise HccdataError("The store is empty, so there is nothing to name. Run a cohort first.")
            session.add(tag)
        publish(store)
    return tag


def remove_tag(store: Store, name: str) -> None:
    with store.in_use():
        with store.catalog.writing() as session:
            if not (tag := session.get(Tag, name)):
                advice = suggestion(name, session.exec(select(Tag.name)))
                raise DefinitionError(f'There is no tag "{name}". {advice}')
            session.delete(tag)
        publish(store)
