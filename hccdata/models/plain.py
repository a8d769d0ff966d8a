"""Fitted state as plain data. It is stored as JSON, so opening a model runs no code and needs no learner's library."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

_AS_LISTS = PlainSerializer(np.ndarray.tolist)

Floats = Annotated[np.ndarray, PlainValidator(lambda given: np.asarray(given, float)), _AS_LISTS]
Integers = Annotated[np.ndarray, PlainValidator(lambda given: np.asarray(given, np.int64)), _AS_LISTS]


class Plain(BaseModel):
    # JSON has no NaN or infinity; as strings they still convert back.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")
