"""The package's exceptions and its warning."""

import re


class Error(Exception):
    """A failure in the engine. Under MPI every rank raises it.

    `status` is the exit status that the command line would have, and `parameter` is the first
    parameter that the message names, or empty.
    """

    status = 1
    parameter = ""


class InputError(Error, ValueError):
    """A parameter, a table or a value in it is wrong."""

    status = 2


class ResourceError(Error, RuntimeError):
    """The job does not fit in memory, or has no usable device."""

    status = 3


class Stopped(Error):
    """Training was asked to stop. With a checkpoint, the same call goes on from there."""

    status = 75


class PandoWarning(UserWarning):
    """Something in the data or the parameters looks like a mistake."""


# The C++ library's messages name its own functions and ways, which have these equals here.
_ARGUMENTS = {
    "with_label": "`y`",
    "with_classes": "`y`",
    "with_weight": "`sample_weight`",
    "with_base_margin": "`base_margin`",
    "with_queries": "`qid`",
    "with_groups": "`groups`",
    "with_feature_names": "`feature_names`",
    "name them with with_categories": "pass a frame that has their names",
    "functions such as with_label": "arguments such as `y`",
    "pass a Table as TrainOptions::valid to train": "give train the argument `valid`",
    "pass a Booster as TrainOptions::init_model to train": "give train the argument `init_model`",
    "pass an Output to predict": "give predict the argument `output`",
    "that offers it": "that offers it, or its function as `obj`",
    "add `valid` or `valid_fraction`": "add `eval_set` (or `valid`, to train), or `valid_fraction`",
    "leave out `objective` to classify": "use PandoClassifier, or train with no `objective`",
    "of in memory": "of the model",
    "than in memory": "than the model",
    "Booster::": "Booster.",
}
_ANY_ARGUMENT = re.compile(rf"(?<!\w)({'|'.join(_ARGUMENTS)})")


def in_python_terms(message: str) -> str:
    return _ANY_ARGUMENT.sub(lambda words: _ARGUMENTS[words[0]], message)


def from_engine(status: int, message: str, parameter: str) -> Error:
    kinds = {kind.status: kind for kind in (InputError, ResourceError, Stopped)}
    error = kinds.get(status, Error)(in_python_terms(message))
    error.parameter = parameter
    return error
