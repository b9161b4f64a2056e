"""The binding's messages. Requests are read leniently, since real platforms stray from the schema."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from math import isfinite, nan
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, StrictFloat, StrictInt, TypeAdapter, ValidationError, model_validator

from shadowcat.errors import InputError

MOST_RESULTS = 5000  # in one request
Scalar = str | StrictInt | StrictFloat
Outcomes = Mapping[str, float | str | None]
_DURATION, _DATE = TypeAdapter(timedelta), TypeAdapter(datetime)


class Request(BaseModel):
    """Unknown fields are ignored, and null and "" stand for an absent one."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if isinstance(data, dict) and (None in data.values() or "" in data.values()):
            return {key: value for key, value in data.items() if value is not None and value != ""}
        return {} if data == [] else data  # PHP writes an empty object so


class SectionDefinition(Request):
    sectionConfiguration: Annotated[str, Field(description="The name of a study, in base64.")]


class PriorDatum(Request):
    key: str
    value: Scalar | None = None


class NewSession(Request):
    priorData: Annotated[list[PriorDatum], Field(max_length=MOST_RESULTS)] = []


class VariableValue(Request):
    value: Scalar | None = None


class Values(Request):
    value: list[VariableValue] = Field(default_factory=list)


class Variable(Values):
    identifier: str
    candidateResponse: Values | None = None


class ReportedAnswer(NamedTuple):
    """What a request says about one item."""

    item: str
    score: float | None
    seconds: float | None
    at: float | None  # the platform's datestamp, in seconds since 1970


class ItemResult(Request):
    identifier: str
    datestamp: str | None = None
    sequenceIndex: int | None = None
    outcomeVariables: list[Variable] = Field(default_factory=list)
    responseVariables: list[Variable] = Field(default_factory=list)

    def result(self) -> ReportedAnswer:
        score = _value_of(self.outcomeVariables, "SCORE")
        duration = _value_of(self.outcomeVariables + self.responseVariables, "DURATION")
        try:
            at = None if self.datestamp is None else _DATE.validate_python(self.datestamp).timestamp()
        except (ValueError, OverflowError):  # it only puts two scores on one item in order
            at = None
        return ReportedAnswer(
            self.identifier,
            None if score is None else number(score, f"the SCORE of item {self.identifier:.80}"),
            None if duration is None else _seconds(duration, f"the DURATION of item {self.identifier:.80}"),
            at,
        )


class ResultContext(Request):
    sourcedId: Scalar | None = None


class AssessmentResult(Request):
    context: ResultContext | None = None
    itemResult: Annotated[list[ItemResult], Field(max_length=MOST_RESULTS)] = []


class Submission(Request):
    assessmentResult: AssessmentResult
    sessionState: str | None = None

    def results(self) -> list[ReportedAnswer]:
        """In the order of presentation. Of two results for one item, the later stands."""
        listed = self.assessmentResult.itemResult
        if all(result.sequenceIndex is not None for result in listed):
            listed = sorted(listed, key=lambda result: result.sequenceIndex or 0)
        return list({result.identifier: result.result() for result in listed}.values())


def number(value: Scalar, what: str) -> float:
    try:
        found = float(value)
    except (ValueError, OverflowError):
        found = nan
    if not isfinite(found):
        raise InputError(f"{what} must be a number, not {value!r:.40}")
    return found


def _value_of(variables: Sequence[Variable], name: str) -> Scalar | None:
    for variable in variables:
        if variable.identifier.upper() == name:
            entries = (variable.candidateResponse or variable).value
            values = [entry.value for entry in entries if entry.value is not None]
            if len(values) > 1:
                raise InputError(f"{name} must be a single value")
            return values[0] if values else None
    return None


def _seconds(value: Scalar, what: str) -> float:
    """From a number of seconds, an ISO 8601 duration such as PT1M5S, or 00:01:05."""
    try:
        seconds = _DURATION.validate_python(str(value)).total_seconds()
    except ValidationError:
        seconds = number(value, what)
    if seconds < 0:
        raise InputError(f"{what} must not be below 0")
    return seconds


# The replies. These classes describe them on the OpenAPI page.


class NewSection(BaseModel):
    sectionIdentifier: str


class ItemSet(BaseModel):
    itemIdentifiers: list[str]


class SectionContent(BaseModel):
    section: SectionDefinition
    items: ItemSet


class NextItems(ItemSet):
    stageLength: int


class OutcomeValue(BaseModel):
    baseType: str
    value: str


class OutcomeVariable(BaseModel):
    identifier: str
    cardinality: Literal["single"]
    baseType: Literal["float", "string"]
    value: list[OutcomeValue]


class TestResult(BaseModel):
    identifier: str | None = None
    datestamp: str | None = None
    outcomeVariables: list[OutcomeVariable]


class Scores(BaseModel):
    testResult: TestResult


class StartedSession(BaseModel):
    sessionIdentifier: str
    sessionState: str
    nextItems: NextItems


class NextStep(BaseModel):
    sessionState: str
    nextItems: NextItems | None = None
    assessmentResult: Scores


class CodeMinorField(BaseModel):
    imsx_codeMinorFieldName: str
    imsx_codeMinorFieldValue: str


class CodeMinor(BaseModel):
    imsx_codeMinorField: list[CodeMinorField]


class Failure(BaseModel):
    imsx_codeMajor: Literal["failure"] = "failure"
    imsx_severity: Literal["error"] = "error"
    imsx_description: str
    imsx_codeMinor: CodeMinor


_MINOR_CODES = {
    401: "unauthorisedrequest",
    403: "forbidden",
    404: "unknownobject",
    429: "server_busy",
    500: "internal_server_error",
    503: "server_busy",
}


def failure(status: int, description: str) -> dict[str, Any]:
    code = _MINOR_CODES.get(status, "invaliddata")
    minor = CodeMinorField(imsx_codeMinorFieldName="shadowcat", imsx_codeMinorFieldValue=code)
    codes = CodeMinor(imsx_codeMinorField=[minor])
    return Failure(imsx_description=description, imsx_codeMinor=codes).model_dump()


def state_of(step: int) -> str:
    return f"step-{step}"


def next_items(step: int, items: list[str], tao: bool) -> dict[str, Any]:
    """A reply without items ends the session."""
    listed = {"nextItems": {"itemIdentifiers": items, "stageLength": min(len(items), 1)}}
    return {"sessionState": state_of(step)} | (listed if items or tao else {})


def scores(section: str, outcomes: Outcomes, at: float, tao: bool) -> dict[str, Any]:
    result: dict[str, Any] = {"outcomeVariables": [_outcome(*named) for named in outcomes.items()]}
    if not tao:
        result |= {"identifier": section, "datestamp": datestamp(at)}
    return {"assessmentResult": {"testResult": result}}


def datestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def _outcome(name: str, value: float | str | None) -> dict[str, Any]:
    kind = "string" if isinstance(value, str) else "float"
    values = [] if value is None else [{"baseType": kind, "value": str(value)}]
    return {"identifier": name, "cardinality": "single", "baseType": kind, "value": values}
